name: risk framework
against: the losses of the last five years and the strategy. Look for the risk that executives mention only in private
sections: [Escalation]
tables:
  scale:
    section: Impact scale
    min: 3
    columns: {Level: 1..5, From: amount}
  appetite:
    section: Appetite|Risk appetite
    columns: {Category: id, Ceiling: 1..25}
  risks:
    section: Register|Principal risks
    columns: {Risk: text, Category: ref appetite, Inherent: 1..25, Likelihood: 1..5, Impact: 1..5, Owner: text, Treatment: optional text, By: optional date}
    let: {residual: likelihood * impact}
rules:
  - id: scale
    says: Each level of impact starts above the one before
    each: scale
    must: level > prev.level and from > prev.from
    fix: correct the threshold
    break: 250,000 => 25,000
  - id: residual
    says: Controls do not leave a risk higher than it was without them
    each: risks
    must: residual <= inherent
    fix: rate it again; with controls it scores {residual}
    break: "| Safety | 16 | => | Safety | 6 |"
  - id: over
    says: A risk over its category's ceiling has a dated treatment
    each: risks
    if: residual > category.ceiling
    must: has(treatment) and has(by)
    fix: treat it, or have the board raise the ceiling
    break: "| Commercial | 12 |\n => | Commercial | 6 |\n"
  - id: first-line
    says: Those who check a risk do not own it
    each: risks
    must: not (owner matches `(?i)internal audit|audit committee|risk (officer|manager|function)`)
    fix: name the executive who runs the activity
    break: Sales director => Head of internal audit
  - id: catastrophe
    severity: judgment
    says: A risk of the greatest impact has no treatment. Is its low score hiding it?
    each: risks
    if: impact == 5 and not has(treatment)
    fix: have the board look at it by itself
    break: "| 12 | 2 | 4 | => | 12 | 2 | 5 |"
