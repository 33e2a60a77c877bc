name: forecast
against: the ledger, the order book and earlier forecasts. Look for a shortfall that has been moved into later months
fields: {months closed: 1..11, previous: amount, forecast: amount, low: amount, high: amount}
sections: [Not included|Risks and opportunities]
tables:
  lines:
    section: Lines
    columns: {Line: text, Actual: amount, Remaining: amount, Full year: amount, Step: optional text}
    let: {so_far: actual / months_closed, to_come: remaining / (12 - months_closed)}
  causes:
    section: Bridge
    min: 0
    columns: {Cause: text, Kind: timing|one-off|rate, Effect: amount}
rules:
  - id: foots
    says: Each line is its actuals and what remains, and the lines add up to the forecast
    must: all(lines, full_year == actual + remaining) and sum(lines.full_year) == forecast
    fix: actuals and remainders come to {sum(lines, actual + remaining)}
    break: (1,450,000) => (1,540,000)
  - id: bridge
    says: The bridge leads from the previous forecast to this one
    must: previous + sum(causes.effect) == forecast
    fix: "{forecast - previous - sum(causes.effect)} is unexplained"
    break: (150,000) => (110,000)
  - id: step
    says: A monthly rate that moves by over 15% from the one achieved has a cause
    each: lines
    if: abs(to_come - so_far) > 0.15 * abs(so_far)
    must: has(step)
    fix: explain the move from {round(so_far, 0)} to {round(to_come, 0)} a month
    break: Summer is 30% above spring, as in each of three years => -
  - id: range
    says: The forecast lies inside its range
    must: low <= forecast and forecast <= high and low < high
    fix: move the range with the forecast
    break: "high: 860,000 => high: 760,000"
  - id: swing
    severity: judgment
    says: The forecast has moved by over a fifth. Must lenders or the board be told now?
    if: abs(forecast - previous) > abs(previous) / 5
    fix: ask the finance director
    break: ["previous: 900,000 => previous: 1,200,000", "(150,000) => (450,000)"]
