name: partner programme
against: what partners have sold and what they say. Look for further discounts that stack, and for a reason why your own sellers would fight it
fields: {gross margin: percent, least margin: percent, direct selling cost: percent, sales cycle days: number, protection days: number}
sections: [Rules of engagement|Channel conflict]
tables:
  tiers:
    section: Tiers
    columns: {Tier: id, Yearly revenue: amount, Certified staff: number, Discount: share, Rebate: share, Marketing funds: share, We keep: percent}
    let: {given: discount + rebate + marketing_funds}
rules:
  - id: stacked
    says: What we keep is the gross margin less all that a partner can stack, and no less than the least margin
    each: tiers
    must: about(we_keep, gross_margin - given) and we_keep >= least_margin
    fix: it leaves {percent(gross_margin - given)}
    break: "| 48% | => | 53% |"
  - id: ladder
    says: Each tier asks more and gives more than the one below
    each: tiers
    must: yearly_revenue > prev.yearly_revenue and certified_staff >= prev.certified_staff and given > prev.given
    fix: make the step worth climbing, and worth granting
    break: 400,000 => 90,000
  - id: protection
    says: A registered deal is protected for at least as long as a sale takes
    must: protection_days >= sales_cycle_days
    fix: lengthen the protection
    break: "protection days: 120 => protection days: 60"
  - id: dearer
    severity: judgment
    says: This tier costs more than selling direct. Does it reach customers whom you could not?
    each: tiers
    if: given > direct_selling_cost
    fix: show the finance director that its sales are additional
    break: "cost: 32% => cost: 25%"
