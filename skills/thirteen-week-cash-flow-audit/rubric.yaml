name: 13-week cash flow
against: the bank statement and the aged receivables. Look for receipts dated by hope, and for tax or debt service that is missing
fields: {currency: text, bank balance: amount, minimum cash: amount, undrawn credit: amount, trough: amount}
sections: [Assumptions]
tables:
  weeks:
    section: Weeks|Forecast
    columns: {Week ending: date, Opening: amount, Receipts: amount, Payroll: unsigned amount, Other payments: unsigned amount, Financing: amount, Closing: amount}
  levers:
    section: Levers
    min: 0
    columns: {Lever: text, Cash: amount, By: date, Owner: text}
    let: {helps: cash > 0}
rules:
  - id: thirteen
    says: There are thirteen weeks, each seven days after the last
    must: count(weeks) == 13 and all(weeks, row == 1 or days(prev.week_ending, week_ending) == 7)
    fix: add the missing week, or correct its date
    break: 2027-01-22 => 2027-01-23
  - id: carried
    says: A week opens with the last one's close, and the first with the bank balance
    each: weeks
    must: "opening == (row == 1 ? bank_balance : prev.closing)"
    fix: "open with {row == 1 ? bank_balance : prev.closing}"
    break: "bank balance: 240,000 => bank balance: 245,000"
  - id: closing
    says: Closing cash is opening cash and receipts, less payments, with financing
    each: weeks
    must: closing == opening + receipts - payroll - other_payments + financing
    fix: correct the flows, or close with {opening + receipts - payroll - other_payments + financing}
    break: 71,500 => 75,100
  - id: credit
    says: Draws to date stay within the undrawn credit
    each: weeks
    if: financing > 0
    must: running(financing) <= undrawn_credit
    fix: draw less, and show the gap that is left
    break: "undrawn credit: 100,000 => undrawn credit: 50,000"
  - id: trough
    says: The stated trough is the lowest closing balance
    must: trough == min(weeks.closing)
    fix: write {min(weeks.closing)}
    break: "trough: 216,000 => trough: 244,500"
  - id: gap-closed
    says: A week under the minimum has levers, due by then, that close the gap
    each: weeks
    if: closing < minimum_cash
    must: closing + sum(filter(where(levers.helps, true), by <= this.week_ending).cash) >= minimum_cash
    fix: find {minimum_cash - closing} in time, or tell the lender now
    break: "minimum cash: 150,000 => minimum cash: 320,000"
    also: [breach]
  - id: breach
    severity: judgment
    says: Cash falls under the minimum unless the levers work. Can each really be pulled in time?
    if: min(weeks.closing) < minimum_cash
    fix: have the treasurer confirm each lever with its owner
    break: "minimum cash: 150,000 => minimum cash: 220,000"
