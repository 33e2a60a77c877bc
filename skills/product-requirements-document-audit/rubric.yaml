name: product requirements document
against: the research that it cites. Look for a problem bent to fit a chosen solution, and for metrics that shipping alone would move
fields: {capacity weeks: number}
sections: [Problem|Problem statement, Non-goals|Out of scope]
tables:
  metrics:
    section: Metrics|Success metrics
    columns: {ID: id, Metric: text, Kind: goal|guardrail, Baseline: number, Target: number}
  requirements:
    section: Requirements
    columns: {ID: id, Requirement: text, Priority: must|should|could|won't, Moves: refs metrics, Weeks: unsigned number}
let: {musts: 'sum(filter(requirements, priority == "must").weeks)'}
rules:
  - id: moves
    says: A goal's target differs from its baseline
    each: metrics
    if: kind == "goal"
    must: target != baseline
    fix: set a target, or make it a guardrail
    break: "| 71 | 30 | => | 71 | 71 |"
  - id: served
    says: Each goal is served by a must
    each: metrics
    if: kind == "goal"
    must: any(where(requirements.moves, id), priority == "must")
    fix: make its requirement a must, or drop the goal
    break: "| must | M1, M2 | => | must | M1 |"
  - id: guardrail
    says: There is a guardrail beside the goals
    must: any(metrics, kind == "guardrail")
    fix: name the number that reaching the goals could harm
    break: "| guardrail | => | goal |"
  - id: fits
    says: The musts fit the capacity
    must: musts <= capacity_weeks
    fix: cut {musts - capacity_weeks} weeks of musts
    break: "capacity weeks: 20 => capacity weeks: 9"
    also: [contingency]
  - id: contingency
    severity: judgment
    says: The musts take over 60% of the capacity. Would the launch really be cancelled for each?
    if: musts > capacity_weeks * 0.6
    fix: have the product lead defend or demote them
    break: "| should | M1 | => | must | M1 |"
