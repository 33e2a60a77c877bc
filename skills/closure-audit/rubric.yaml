name: closure report
against: the approved baseline and the open purchase orders. Look for deliverables that have quietly left the list
fields: {closed: date, manager: text, budget: amount, paid: unsigned amount, committed: unsigned amount, variance: amount, benefits review: date}
sections: [Lessons|Lessons learned]
tables:
  deliverables:
    section: Deliverables
    columns: {Deliverable: text, Outcome: accepted|dropped, Agreed by: text, Agreed on: date}
  handovers:
    section: Handed over|Open items
    min: 0
    columns: {Item: text, To: text, Accepted: yes|no}
rules:
  - id: variance
    says: The variance is what is paid and still committed, less the budget
    must: variance == paid + committed - budget
    fix: write {paid + committed - budget}
    break: "variance: 7,500 => variance: (13,500)"
  - id: settled
    says: Each deliverable was settled before closing, by someone other than the manager
    each: deliverables
    must: agreed_on <= closed and agreed_by != manager
    fix: get the recipient's or the sponsor's word first
    break: "| dropped | Sponsor | => | dropped | Project manager |"
  - id: adopted
    says: Each loose end has been accepted by someone who stays
    each: handovers
    must: accepted == "yes" and to != manager
    fix: keep the project open until it has
    break: "| Network lead | yes | => | Network lead | no |"
  - id: review
    says: The benefits are reviewed after the closing
    must: benefits_review > closed
    fix: book it for when they should show
    break: 2027-10-01 => 2027-03-01
  - id: overrun
    severity: judgment
    says: It cost over a tenth more than its budget. Was that approved?
    if: variance > budget / 10
    fix: have the sponsor sign the overrun
    break: ["paid: 296,500 => paid: 346,500", "variance: 7,500 => variance: 57,500"]
