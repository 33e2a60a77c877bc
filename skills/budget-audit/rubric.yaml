name: budget
against: the last three months' actuals and the signed contracts. Look for the full-year cost of recent hires, and for drivers that do not multiply out
fields: {result: amount, least result: amount}
sections: [Downside|Sensitivity]
tables:
  lines:
    section: Lines|Budget
    columns: {Line: text, Kind: revenue|cost|contingency, Q1: amount, Q2: amount, Q3: amount, Q4: amount, Year total|Year: amount, Last year: amount, Driver: text, Owner: text}
let:
  sales: filter(lines, kind == "revenue")
  net: sum(sales.year_total) - sum(filter(lines, kind != "revenue").year_total)
rules:
  - id: phased
    says: The quarters add up to the year
    each: lines
    must: q1 + q2 + q3 + q4 == year_total
    fix: they come to {q1 + q2 + q3 + q4}
    break: 295,000 => 259,000
  - id: result
    says: The result is revenue less costs and contingency
    must: result == net
    fix: write {net}
    break: "result: 310,000 => result: 390,000"
  - id: envelope
    says: The result is no worse than the board will accept
    must: net >= least_result
    fix: cut {least_result - net}; do not raise revenue to fit
    break: "least result: 250,000 => least result: 350,000"
  - id: one-reserve
    says: Contingency is held in one line
    must: count(lines, kind == "contingency") == 1
    fix: gather it in one place, under finance
    break: "| contingency | => | cost |"
  - id: leap
    severity: judgment
    says: Revenue is to grow by over a quarter. How much of that is signed?
    if: sum(sales.last_year) > 0 and sum(sales.year_total) > 1.25 * sum(sales.last_year)
    fix: release costs only as it arrives
    break: 2,700,000 => 2,000,000
