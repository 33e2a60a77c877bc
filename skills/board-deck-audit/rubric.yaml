name: board deck
against: the previous pack and the approved plan. Look for a measure that has been dropped or redefined, and for bad news placed late
fields: {meeting: date, sent: date, cash: amount, monthly burn: amount, runway months: optional number}
sections: [Summary|CEO update]
tables:
  measures:
    section: Scorecard|Results
    columns: {Measure: text, Plan: number, Actual: number, Variance: optional percent, Why: optional text}
  agenda:
    section: Agenda
    columns: {Item: text, For: information|discussion|decision, Minutes: unsigned number, Resolution: optional text}
rules:
  - id: runway
    says: The runway is cash over the monthly burn, which is positive while cash falls
    if: monthly_burn > 0 or has(runway_months)
    must: abs(runway_months - cash / monthly_burn) < 1
    fix: write {floor(cash / monthly_burn)}
    break: "runway months: 15 => runway months: 20"
  - id: variance
    says: A variance is measured against the plan, and explained from a tenth upward
    each: measures
    if: plan != 0 or actual != 0
    must: (plan == 0 or about(variance, (actual - plan) / abs(plan))) and (abs(actual - plan) < abs(plan) / 10 or has(why))
    fix: it is {percent((actual - plan) / abs(plan))}; give its cause
    break: -25% => -15%
  - id: resolution
    says: A decision has the words of its resolution
    each: agenda
    if: for == "decision"
    must: has(resolution)
    fix: write what the board is asked to resolve
    break: "| discussion | 60 | => | decision | 60 |"
  - id: read-ahead
    says: The pack goes out three days ahead, so that reporting takes under half of the meeting
    must: days(sent, meeting) >= 3 and sum(filter(agenda, for == "information").minutes) < sum(agenda.minutes) / 2
    fix: send it sooner, and take it as read
    break: 2027-04-16 => 2027-04-21
  - id: short
    severity: judgment
    says: There is under a year of cash. Does the agenda face that?
    if: monthly_burn > 0 and cash / monthly_burn < 12
    fix: have the chair read the pack first
    break: ["cash: 6,300,000 => cash: 3,360,000", "runway months: 15 => runway months: 8"]
