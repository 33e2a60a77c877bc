name: litigation update
against: outside counsel's letters and the court's docket. Look for a threatened claim that is left out, and for optimism that counsel does not share
fields: {as of: date, reserve in the books: amount}
sections: [Decisions needed]
tables:
  matters:
    section: Matters
    columns: {Matter: text, Likelihood: remote|possible|probable, Low: unsigned amount, High: unsigned amount, Reserve: unsigned amount, Fees to come: amount, Foreseen: date, Hold issued: date, Next step: text, Next date: date}
rules:
  - id: accrual
    says: A probable loss is reserved within its range, and no other loss is (ASC 450, IAS 37)
    each: matters
    must: 'likelihood == "probable" ? (reserve >= low and reserve <= high) : reserve == 0'
    fix: correct the reserve, or the likelihood
    break: "| probable | 180,000 | => | probable | 240,000 |"
  - id: books
    says: The reserves add up to the figure in the books
    must: sum(matters.reserve) == reserve_in_the_books
    fix: reconcile {sum(matters.reserve)} with finance
    break: "books: 180,000 => books: 120,000"
  - id: calendar
    says: Each matter's next date is still to come
    each: matters
    must: next_date >= as_of
    fix: find out whether it was met, and give the one after
    break: 2027-04-09 => 2027-03-09
  - id: late-hold
    severity: judgment
    says: The hold went out over a month after the dispute was foreseen. Was anything deleted meanwhile?
    each: matters
    if: days(foreseen, hold_issued) > 30
    fix: have counsel find out before the other side does
    break: 2027-01-20 => 2027-03-20
