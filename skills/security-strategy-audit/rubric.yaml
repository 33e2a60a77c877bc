name: security strategy
against: the incident history and the asset inventory. Look for a scenario that is missing because no product is sold for it
fields: {budget: amount, survivable loss: amount}
sections: [Left exposed|Accepted risks]
tables:
  scenarios:
    section: Scenarios
    columns: {ID: id, Scenario: text, Times a year: number, Loss: unsigned amount, Expected: amount, Basis: text}
  initiatives:
    section: Initiatives
    columns: {Initiative: text, Scenario: ref scenarios, Kind: prevent|detect|recover, Yearly cost: unsigned amount, Removes: amount, Mandated: yes|no}
let: {largest: max(scenarios.expected)}
rules:
  - id: expectation
    says: The expected loss is frequency times loss
    each: scenarios
    must: about(expected, times_a_year * loss)
    fix: write {times_a_year * loss}
    break: "| 0.5 | => | 0.2 |"
  - id: once
    says: Initiatives remove no more of a loss than there is
    each: scenarios
    must: sum(where(initiatives.scenario, id).removes) <= expected
    fix: count each one's effect on what the others leave
    break: 180,000 => 380,000
  - id: depth
    says: The largest scenario has detection or recovery
    each: scenarios
    if: expected == largest
    must: any(where(initiatives.scenario, id), kind != "prevent")
    fix: plan for the day when prevention fails
    break: "| recover | => | prevent |"
  - id: worth-it
    says: An initiative that nobody mandates removes more than it costs, and all fit the budget
    must: all(initiatives, mandated == "yes" or removes >= yearly_cost) and sum(initiatives.yearly_cost) <= budget
    fix: drop the one that buys least
    break: "| 10,000 | yes | => | 10,000 | no |"
  - id: ruin
    severity: judgment
    says: One occurrence would cost more than the company can survive. Does the board know?
    each: scenarios
    if: loss > survivable_loss
    fix: put insurance or a smaller exposure to the board
    break: "survivable loss: 5,000,000 => survivable loss: 2,000,000"
