name: capital allocation memo
against: the sponsors' models and their past cases. Look for cash flows that leave out working capital, tax or lost sales elsewhere
fields: {cash: amount, cushion: unsigned amount, upkeep: unsigned amount}
sections: [The rest|Remainder, Look back|Post-investment review]
tables:
  options:
    section: Options|Proposals
    min: 2
    columns: {Option: text, Outlay: unsigned amount, Yearly cash: amount, Years: 1..60, Rate: percent, NPV: amount, Fund: yes|no}
    let: {value: 'yearly_cash * (rate == 0 ? years : (1 - 1 / (1 + rate) ** years) / rate) - outlay'}
let: {left: 'cash - cushion - upkeep - sum(filter(options, fund == "yes").outlay)'}
rules:
  - id: npv
    says: The NPV is the discounted yearly cash less the outlay, to within 1% of the outlay
    each: options
    must: abs(npv - value) <= outlay / 100
    fix: write {round(value, 0)}
    break: 387,000 => 1,080,000
  - id: creates-value
    says: Nothing with a negative NPV is funded
    each: options
    if: fund == "yes"
    must: npv >= 0
    fix: decline it, or count it as upkeep if it is unavoidable
    break: ["(61,000) | no => (61,000) | yes", "cash: 3,000,000 => cash: 4,000,000"]
  - id: cushion
    says: What is funded leaves the cushion and the upkeep whole
    must: left >= 0
    fix: drop {-left} of outlay
    break: "cushion: 900,000 => cushion: 1,200,000"
  - id: passed-over
    severity: judgment
    says: An option that adds value, and could be afforded, is declined. What do the figures miss?
    each: options
    if: fund == "no" and npv > 0 and outlay <= left
    fix: put that in its cash flows, or fund it
    break: 41,000 | yes => 41,000 | no
