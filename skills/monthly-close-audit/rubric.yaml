name: close package
against: the trial balance and the statements. Look for a balance sheet account with no reconciliation, and for journals posted after the review
fields: {period end: date, locked: date, threshold: amount}
sections: [Movements|Flux|Variances]
tables:
  accounts:
    section: Reconciliations
    columns: {Account: id, Ledger: amount, Source: text, Per source: amount, Reconciling: amount, Oldest item: optional date, Preparer: text, Reviewer: text}
  journals:
    section: Journals|Manual journals
    min: 0
    columns: {Journal: text, Dated: date, Debits: amount, Credits: amount, Support: text, Author: text, Approver: text}
rules:
  - id: reconciled
    says: The ledger is its source and the reconciling items, which are dated, within the threshold
    each: accounts
    must: abs(ledger - per_source - reconciling) <= threshold and (reconciling == 0 or has(oldest_item))
    fix: find the {ledger - per_source - reconciling}; do not plug it
    break: 96,040 => 96,940
  - id: balanced
    says: A journal balances, and is dated in the month that is closed
    each: journals
    must: debits == credits and dated <= period_end and days(dated, period_end) < 35
    fix: correct it, or leave it to its own month
    break: "| 4,320 | 4,320 | => | 4,320 | 4,230 |"
  - id: four-eyes
    says: Nobody reviews their own reconciliation or approves their own journal
    must: none(accounts, preparer == reviewer) and none(journals, author == approver)
    fix: get a second person
    break: Meter reading | Bookkeeper => Meter reading | Controller
  - id: aged
    severity: judgment
    says: A reconciling item is over 90 days old. Is it really timing?
    each: accounts
    if: days(oldest_item, period_end) > 90
    fix: have the controller clear it or write it off
    break: 2027-02-24 => 2026-10-24
