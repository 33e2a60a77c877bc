name: delivery review
against: the acceptance records and the invoices. Look for progress that is only reported, and for costs not yet booked
fields: {as of: date, status: green|amber|red, schedule index: optional number, cost index: optional number, forecast cost: amount}
sections: [Decisions needed|Asks]
tables:
  packages:
    section: Work|Work packages
    columns: {Package: text, Budget: unsigned amount, Planned: share, Done: share, Spent: unsigned amount, Evidence: text}
let:
  earned: sum(packages, budget * done)
  spi: earned / sum(packages, budget * planned)
  cpi: earned / sum(packages.spent)
rules:
  - id: indices
    says: The indices are earned value over planned value, and over spending
    must: '(has(spi) ? about(schedule_index, spi, 1) : not has(schedule_index)) and (has(cpi) ? about(cost_index, cpi, 1) : not has(cost_index))'
    fix: write {round(spi, 2)} and {round(cpi, 2)}
    break: "schedule index: 0.90 => schedule index: 0.98"
  - id: colour
    says: Green needs both indices at 0.95, and amber both at 0.85
    must: status == "red" or min(spi ?? 1, cpi ?? 1) >= 0.95 or (status == "amber" and min(spi ?? 1, cpi ?? 1) >= 0.85)
    fix: report the colour that the figures give
    break: "status: amber => status: green"
  - id: floor
    says: The forecast covers what is spent and the budget of what is left
    if: not (cpi > 1)
    must: forecast_cost >= sum(packages.spent) + sum(packages.budget) - earned
    fix: forecast {round(sum(packages.budget) / cpi, 0)}, at the present cost index
    break: 1,066,667 => 1,000,000
    also: [hope]
  - id: hope
    severity: judgment
    says: The forecast assumes that the rest goes better than the start. What has changed?
    if: forecast_cost * cpi < 0.98 * sum(packages.budget)
    fix: have someone outside the project test the reason
    break: 1,066,667 => 1,035,000
