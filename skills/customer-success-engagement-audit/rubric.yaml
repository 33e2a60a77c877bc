name: success plan
against: the notes of the sale and the customer's own reports. Look for outcomes that are only use of the product, and for gains that had other causes
fields: {starts: date, renews: date, notice days: 0..365, yearly fee: amount, value so far: amount}
tables:
  outcomes:
    section: Outcomes|Goals
    columns: {Outcome: text, Baseline: number, Target: number, Now: number, Worth a unit: amount, Value: amount, Confirmed: yes|no}
    let: {gained: '(target > baseline ? now - baseline : baseline - now) * worth_a_unit'}
  steps:
    section: Steps|Milestones
    columns: {Step: text, Kind: task|first value|value review, Side: customer|vendor|both, Due: date}
rules:
  - id: reached
    says: An outcome's value is the improvement reached so far, at its rate
    each: outcomes
    must: about(value, gained)
    fix: write {gained}
    break: "| 30 | 39 | => | 30 | 45 |"
  - id: confirmed
    says: The value so far counts only what the customer has confirmed
    must: value_so_far == sum(filter(outcomes, confirmed == "yes").value)
    fix: ask them, or leave it out
    break: 24,000 | yes => 24,000 | no
  - id: timing
    says: First value comes within 90 days, and the review of value a month before notice is due
    must: any(steps, kind == "first value" and days(starts, due) <= 90) and any(steps, kind == "value review" and days(due, renews) >= notice_days + 30)
    fix: hold the review by {add_days(renews, -notice_days - 30)}, and find a smaller first result
    break: 2027-09-21 => 2027-12-14
  - id: mutual
    says: The customer has a step of its own
    must: any(steps, side == "customer")
    fix: agree what they will do
    break: "| customer | => | vendor |"
  - id: not-worth-it
    severity: judgment
    says: Even at their targets the outcomes are worth less than the fee. Why would they renew?
    if: sum(outcomes, abs(target - baseline) * worth_a_unit) < yearly_fee
    fix: find the outcome that they really bought
    break: "fee: 60,000 => fee: 260,000"
