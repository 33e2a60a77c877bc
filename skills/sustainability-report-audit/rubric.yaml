name: sustainability report
against: last year's report and the source data. Look for a target that has vanished, and for a base year that flatters
fields: {reporting year: 1990..2100}
sections: [Boundary|Scope, Misses|Shortfalls]
tables:
  topics:
    section: Topics|Material topics
    columns: {ID: id, Topic: text, Impact: low|high, Financial: low|high}
  targets:
    section: Targets
    columns: {Measure: text, Topic: ref topics, Base year: 1990..2100, Baseline: number, Now: number, Target year: 1990..2100, Target: number, Progress: optional percent, Status: achieved|on track|behind|dropped, Assured: no|limited|reasonable}
    let: {covered: (now - baseline) / (target - baseline)}
rules:
  - id: material
    says: A topic that is material in either direction has a target
    each: topics
    if: impact == "high" or financial == "high"
    must: id in targets.topic
    fix: measure it, even if the figure is poor
    break: "injuries | T2 | => injuries | T3 |"
  - id: progress
    says: Progress is the share covered of the way from baseline to target
    each: targets
    if: target != baseline
    must: about(progress, covered)
    fix: write {percent(covered)}
    break: 60% => 80%
  - id: pace
    says: A target is on track only if progress keeps up with the years, and achieved only when it is reached
    each: targets
    if: status in ["on track", "achieved"] and target != baseline
    must: 'covered >= (status == "achieved" ? 1 : (reporting_year - base_year) / (target_year - base_year))'
    fix: call it behind, and explain among the misses
    break: "| behind | => | on track |"
  - id: held
    severity: judgment
    says: A target to hold a figure steady is said to be met, and the figure has moved. Did it move the right way?
    each: targets
    if: target == baseline and now != target and status in ["on track", "achieved"]
    fix: if it did not, mark it as behind
    break: "| 2030 | 600 | => | 2030 | 900 |"
  - id: claim
    severity: judgment
    says: It makes a general environmental claim. Can that be substantiated without offsets?
    if: document matches `(?i)(carbon|climate)[- ]neutral|eco-friendly|environmentally friendly`
    fix: have counsel read it, or say the specific thing
    break: Nothing has been restated. => Our cloth is climate neutral.
