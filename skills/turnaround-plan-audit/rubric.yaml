name: turnaround plan
against: the cash forecast and the contracts. Look for exit costs that are understated, and for overheads assumed to leave with a closed unit
fields: {as of: date, cash: amount, monthly loss: unsigned amount, low point: amount}
sections: [Cause|Diagnosis, Creditors|Stakeholders]
tables:
  measures:
    section: Measures|Actions
    columns: {Measure: text, Kind: cost|price|cash|growth, From: date, Monthly gain: amount, One-off cash: amount, Owner: text}
let:
  firm: filter(measures, kind in ["cost", "price"])
  cured: max(firm.from) ?? as_of
  floor_cash: cash - monthly_loss * max(0, months(as_of, cured)) + sum(filter(measures, one_off_cash < 0 or from <= cured).one_off_cash)
rules:
  - id: cure
    says: Costs and prices alone cover the monthly loss
    must: sum(firm.monthly_gain) >= monthly_loss
    fix: find {monthly_loss - sum(firm.monthly_gain)} more a month, without new sales
    break: "| 25,000 | => | 15,000 |"
  - id: one-off
    says: A measure that only releases cash has no monthly gain
    each: measures
    if: kind == "cash"
    must: monthly_gain == 0
    fix: put a lasting saving on a line of its own
    break: "| - | 290,000 | => | 24,000 | 290,000 |"
  - id: low-point
    says: The low point allows for the whole loss until the last cost or price measure starts, for one-off costs, and for the one-off cash that is in by then
    must: low_point <= floor_cash
    fix: write {floor_cash}
    break: (210,000) => (310,000)
  - id: insolvent
    severity: judgment
    says: Cash falls below one month's loss. Have the directors taken advice on insolvency?
    if: low_point < monthly_loss
    fix: get that advice, and new money or a standstill
    break: ["cash: 520,000 => cash: 270,000", "point: 270,000 => point: 20,000"]
