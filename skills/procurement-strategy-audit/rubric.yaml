name: procurement strategy
against: the payments ledger and the contracts. Look for two suppliers who depend on the same source, and for savings measured from a list price
fields: {savings target: amount}
tables:
  categories:
    section: Categories
    columns:
      Category: id
      Spend: unsigned amount
      Value: low|high
      Supply risk: low|high
      Approach: compete|partner|secure|simplify
      Suppliers: number
      Contract ends: date
      Lead months: 0..60
      Start: date
      Saving rate: percent
      Switching cost: unsigned amount
      Net saving: amount
      Fallback: optional text
rules:
  - id: in-time
    says: Sourcing starts a whole lead time before the contract ends
    each: categories
    must: add_months(start, lead_months) <= contract_ends
    fix: start by {add_months(contract_ends, -lead_months)}
    break: 2027-03-01 => 2027-09-01
  - id: net
    says: A saving is net of the cost of switching
    each: categories
    must: about(net_saving, spend * saving_rate - switching_cost)
    fix: write {spend * saving_rate - switching_cost}
    break: 124,000 => 144,000
  - id: target
    says: The savings reach the target
    must: sum(categories.net_saving) >= savings_target
    fix: find {savings_target - sum(categories.net_saving)}, or lower the target
    break: "target: 150,000 => target: 200,000"
  - id: single-source
    says: A scarce thing from one supplier has a fallback
    each: categories
    if: supply_risk == "high" and suppliers == 1
    must: has(fallback)
    fix: hold stock, or qualify a second source
    break: A tank of six weeks' use => -
  - id: quadrant
    severity: judgment
    says: The approach is not the usual one for this value and risk. Why?
    each: categories
    if: 'approach != (value == "high" ? (supply_risk == "high" ? "partner" : "compete") : (supply_risk == "high" ? "secure" : "simplify"))'
    fix: have the head of the using department agree
    break: "| partner | => | compete |"
