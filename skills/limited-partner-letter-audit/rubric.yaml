name: letter to limited partners
against: the administrator's statements and the valuation policy. Look for a change of method that happens to avoid a markdown
fields: {as of: date, committed: amount, paid in: unsigned amount, distributed: unsigned amount, net asset value: amount, other net assets: amount, dpi: number, rvpi: number, tvpi: number}
sections: [What changed|Portfolio update, Calls ahead|Capital calls]
tables:
  holdings:
    section: Holdings|Portfolio
    columns: {Company: id, Cost: amount, Value: amount, Basis: cost|round|comparables|quoted|written off, Evidence dated: date}
rules:
  - id: multiples
    says: DPI, RVPI and TVPI are distributions, net asset value and their sum, over the capital paid in
    must: about(dpi, distributed / paid_in, 1) and about(rvpi, net_asset_value / paid_in, 1) and about(tvpi, (distributed + net_asset_value) / paid_in, 1)
    fix: write {round(distributed / paid_in, 2)}, {round(net_asset_value / paid_in, 2)} and {round((distributed + net_asset_value) / paid_in, 2)}
    break: "tvpi: 1.45 => tvpi: 1.58"
  - id: nav
    says: The net asset value is the holdings and the other net assets
    must: net_asset_value == sum(holdings.value) + other_net_assets
    fix: they come to {sum(holdings.value) + other_net_assets}
    break: 19,000,000 => 16,000,000
  - id: basis
    says: A holding at cost is valued at its cost, and one written off at nothing
    each: holdings
    if: basis in ["cost", "written off"]
    must: 'value == (basis == "cost" ? cost : 0)'
    fix: give the real basis
    break: "| 9,000,000 | comparables | => | 9,000,000 | cost |"
  - id: stale
    severity: judgment
    says: A mark rests on a price over a year old. Is it still fair value?
    each: holdings
    if: basis in ["cost", "round"] and days(evidence_dated, as_of) > 365
    fix: have the valuation committee test it against comparables
    break: 2026-11-12 => 2025-06-12
