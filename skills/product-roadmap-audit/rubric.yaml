name: product roadmap
against: usage data and signed contracts. Look for confidence that no evidence supports, and for promises made by sales that are not shown
fields: {capacity weeks: number}
sections: [Not doing|Out of scope]
tables:
  items:
    section: Items|Roadmap
    columns: {ID: id, Problem: text, When: now|next|later, Reach: number, Impact: number, Confidence: share, Effort weeks: unsigned number, Score: number, Needs: optional refs items, Promised: optional date, Override: optional text}
let: {best_waiting: 'max(filter(items, when != "now" and not has(needs)).score)'}
rules:
  - id: rice
    says: The score is reach times impact times confidence, over effort
    each: items
    must: about(score, reach * impact * confidence / effort_weeks)
    fix: write {round(reach * impact * confidence / effort_weeks, 0)}
    break: "| 8 | 400 | => | 8 | 500 |"
  - id: fits
    says: What is marked now fits the capacity
    must: sum(filter(items, when == "now").effort_weeks) <= capacity_weeks
    fix: move something to next
    break: "by hand | next | => by hand | now |"
  - id: needs
    says: Nothing stands ahead of what it needs
    each: items
    if: has(needs)
    must: all(needs, rank(when) <= rank(this.when))
    fix: reorder them
    break: "| 400 | - | => | 400 | P3 |"
  - id: dates
    says: Nothing in later has a promised date
    each: items
    if: when == "later"
    must: not has(promised)
    fix: bring it forward, or withdraw the promise
    break: "| 30 | - | - | => | 30 | - | 2027-12-01 |"
  - id: jumped
    severity: judgment
    says: This is being done ahead of a higher score, with no reason given. Why?
    each: items
    if: when == "now" and score < best_waiting and not has(override)
    fix: write the reason, or swap them
    break: ["| 250 | P1 | => | 250 | - |", "The law => -"]
