name: statement of work
against: the master agreement and the proposal. Look for promises made in selling that are neither a deliverable nor excluded
fields: {agreement: text, start: date, end: date, fee: amount, acceptance days: 1..90}
sections: [Out of scope|Exclusions, Change control|Changes]
tables:
  deliverables:
    section: Deliverables
    columns: {ID: id, Deliverable: text, Accepted when|Acceptance criteria: text, Due: date}
  obligations:
    section: Client obligations|Client responsibilities
    min: 0
    columns: {Obligation: text, For: ref deliverables, By: date}
  payments:
    section: Payments|Payment schedule
    columns: {Payment: text, On acceptance of: optional refs deliverables, Amount: amount}
rules:
  - id: fee
    says: The payments add up to the fee
    must: sum(payments.amount) == fee
    fix: they come to {sum(payments.amount)}; correct a payment or the fee
    break: "fee: 120,000 => fee: 125,000"
  - id: term
    says: A deliverable falls due within the term, with time left to accept it
    each: deliverables
    must: due >= start and business_days(due, end) >= acceptance_days
    fix: bring it forward, or lengthen the term
    break: 2027-06-11 => 2027-06-28
  - id: client-first
    says: What the client owes comes before the deliverable that needs it
    each: obligations
    must: by < for.due
    fix: ask for it before {for.due}
    break: 2027-04-12 => 2027-04-19
  - id: objective
    says: Acceptance does not rest on a party's opinion
    each: deliverables
    must: not (accepted_when matches `(?i)satisf(actory|action|ied)|best practice|as agreed|high quality`)
    fix: state what is observed or counted
    break: A loan, a return and a hold succeed at each of the six branches => The client is satisfied
  - id: up-front
    severity: judgment
    says: Over a third of the fee is owed with nothing accepted. Is that meant?
    if: sum(filter(payments, not has(on_acceptance_of)).amount) > fee / 3
    fix: have the buyer confirm it, or tie more to deliverables
    break: "| Trial | D2 | => | Trial | - |"
