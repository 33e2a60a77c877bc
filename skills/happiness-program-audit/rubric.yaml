name: wellbeing programme
against: the survey's comments and the overtime records. Look for a cause that staff name and the programme avoids
fields: {budget: amount, smallest group shown: 5..1000, surveyed: date, next survey: date}
tables:
  conditions:
    section: Conditions|Findings
    columns: {ID: id, Statement: text, Answers: number, Score: share, Hard figure: text}
  measures:
    section: Measures|Initiatives
    columns: {Measure: text, Kind: work|skill|support|perk, For: refs conditions, Cost: unsigned amount, Voluntary: yes|no}
let: {worst: min(conditions.score)}
rules:
  - id: cause
    says: The worst condition has a measure that changes the work itself
    each: conditions
    if: score == worst
    must: any(where(measures.for, id), kind == "work")
    fix: change the load, the rota or who decides
    break: "| 61 | 55% | => | 61 | 25% |"
  - id: traceable
    says: No score is shown for a group under the smallest size
    each: conditions
    must: answers >= smallest_group_shown
    fix: merge the group into a larger one
    break: "| 63 | => | 4 |"
  - id: free
    says: Support and perks are voluntary
    each: measures
    if: kind in ["support", "perk"]
    must: voluntary == "yes"
    fix: let people decline
    break: "| 15,000 | yes | => | 15,000 | no |"
  - id: funded
    says: The measures fit the budget, and are judged within a year
    must: sum(measures.cost) <= budget and next_survey > surveyed and days(surveyed, next_survey) <= 366
    fix: trim them, or set the date
    break: 58,000 => 78,000
  - id: treats
    severity: judgment
    says: Most of the money goes to perks. Did staff ask for that?
    if: sum(filter(measures, kind == "perk").cost) > sum(measures.cost) / 2
    fix: put it to their representatives
    break: "| work | Rest | => | perk | Rest |"
