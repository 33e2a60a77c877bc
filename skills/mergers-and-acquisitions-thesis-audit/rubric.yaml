name: acquisition thesis
against: the diligence findings. Look for a stand-alone value that already includes improvements, and for a limit that rose with the bidding
fields: {stand-alone value: amount, deal costs: unsigned amount, offer: amount, walk-away: amount}
sections: [Rationale|Thesis, Alternatives, Deal-breakers]
tables:
  synergies:
    section: Synergies
    columns: {Synergy: text, Kind: cost|revenue|loss, Present value: amount, Cost to achieve: unsigned amount, Chance: share, Expected: amount, Owner: text}
let: {worth: stand_alone_value + sum(synergies.expected) - deal_costs}
rules:
  - id: expected
    says: A synergy is weighed by its chance, its cost is taken off in full, and a loss is negative
    each: synergies
    must: about(expected, present_value * chance - cost_to_achieve) and (kind != "loss" or present_value <= 0)
    fix: write {present_value * chance - cost_to_achieve}
    break: "| 40% | => | 20% |"
  - id: limit
    says: The walk-away price is at most what the business is worth to us
    must: walk_away <= worth
    fix: lower it to {worth}
    break: "walk-away: 23,500,000 => walk-away: 25,000,000"
  - id: offer
    says: The offer is within the walk-away price
    must: offer <= walk_away
    fix: walk away
    break: "walk-away: 23,500,000 => walk-away: 21,500,000"
  - id: hope
    severity: judgment
    says: The offer is justified only with gains in revenue. Have any customers been asked?
    if: offer > worth - sum(filter(synergies, kind == "revenue").expected)
    fix: have a director outside the deal argue against it
    break: "offer: 22,000,000 => offer: 23,200,000"
