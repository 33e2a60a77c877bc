name: delivery review
against: the acceptance records and the invoices. Look for progress that is only reported, and for costs not yet booked
fields: {as of: date, status: green|amber|red, schedule index: number, cost index: number, forecast cost: amount}
sections: [Decisions needed|Asks]
tables:
  packages:
    section: Work|Work packages
    columns: {Package: text, Budget: amount, Planned: percent, Done: percent, Spent: amount, Evidence: text}
let:
  earned: sum(packages, budget * done)
  spi: earned / sum(packages, budget * planned)
  cpi: earned / sum(packages.spent)
rules:
  - id: indices
    says: The indices are earned value over planned value, and over spending
    must: about(schedule_index, spi) and about(cost_index, cpi)
    fix: write {round(spi, 2)} and {round(cpi, 2)}
    break: "schedule index: 0.90 => schedule index: 0.98"
  - id: colour
    says: Green needs both indices at 0.95, and amber both at 0.85
    must: status == "red" or min(spi, cpi) >= 0.95 or (status == "amber" and min(spi, cpi) >= 0.85)
    fix: report the colour that the figures give
    break: "status: amber => status: green"
  - id: floor
    says: The forecast covers what is spent and the budget of what is left
    if: cpi <= 1
    must: forecast_cost >= sum(packages.spent) + sum(packages.budget) - earned
    fix: forecast {round(sum(packages.budget) / cpi, 0)}, at the present cost index
    break: 1,066,667 => 1,000,000
    also: [hope]
  - id: hope
    severity: judgment
    says: The forecast assumes that the rest goes better than the start. What has changed?
    if: forecast_cost < 0.98 * sum(packages.budget) / cpi
    fix: have someone outside the project test the reason
    break: 1,066,667 => 1,035,000
