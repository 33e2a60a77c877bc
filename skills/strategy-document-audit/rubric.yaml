name: strategy
against: the accounts by segment and the record of lost deals. Look for a choice whose opposite nobody would make, and for rivals assumed to stand still
sections: [Diagnosis]
tables:
  choices:
    section: Choices
    columns: {ID: id, We will: text, We give up: text}
  uses:
    section: Resources|Allocation
    min: 2
    columns: {Use: text, Choice: optional refs choices, Now: share, Next year|Next: share}
  beliefs:
    section: What must be true|Assumptions
    columns: {Belief: text, Choice: refs choices, Confidence: low|medium|high, Test: text, Wrong if: text}
rules:
  - id: whole
    says: The shares of resources come to 100%, now and next
    must: abs(sum(uses.now) - 1) <= 0.002 and abs(sum(uses.next_year) - 1) <= 0.002
    fix: take from something what you give to another
    break: "| 80% | 40% | => | 80% | 80% |"
  - id: backed
    says: Each choice has resources behind it
    each: choices
    must: sum(where(uses.choice, id).next_year) > 0
    fix: fund it, or strike it out
    break: "| C1, C2 | => | C1 |"
  - id: falsifiable
    says: Each choice rests on a belief that could be shown wrong
    each: choices
    must: id in beliefs.choice
    fix: say what would have to be true
    break: "| C1 | high | => | C2 | high |"
  - id: inertia
    severity: judgment
    says: Under a tenth of the resources move. Is anything being chosen?
    if: sum(uses, abs(next_year - now)) / 2 < 0.1
    fix: have someone outside the business challenge it
    break: ["| 15% | 45% | => | 15% | 18% |", "| 5% | 15% | => | 5% | 6% |", "| 80% | 40% | => | 80% | 76% |"]
