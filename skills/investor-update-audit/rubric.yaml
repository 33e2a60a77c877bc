name: investor update
against: the bank statement, the billing system and last month's update. Look for a goal that was reworded, and for one-off fees counted as recurring
fields: {cash before: amount, raised: amount, cash now: amount, burn: amount, runway months: optional number}
sections: [What went badly|Lowlights, Asks]
tables:
  revenue:
    section: Recurring revenue|MRR
    columns: {Month: month, Opening: amount, Won: amount, Expanded: amount, Lost: amount, Closing: amount}
  goals:
    section: Goals
    min: 0
    columns: {Goal: text, Met: yes|no, Why not: optional text}
rules:
  - id: movements
    says: Revenue opens at the last close, and closes with what was won and expanded, less what was lost
    each: revenue
    must: closing == opening + won + expanded - abs(lost) and (row == 1 or opening == prev.closing)
    fix: the movements give {opening + won + expanded - abs(lost)}
    break: "| 2,900 | => | 900 |"
  - id: burn
    says: Burn is the fall in cash, with new funding taken out
    must: burn == cash_before + raised - cash_now
    fix: write {cash_before + raised - cash_now}
    break: "raised: 0 => raised: 200,000"
  - id: runway
    says: The runway is no longer than cash over burn
    if: burn > 0
    must: runway_months <= ceil(cash_now / burn)
    fix: write {floor(cash_now / burn)}
    break: "months: 15 => months: 24"
  - id: owned
    says: A missed goal says why
    each: goals
    if: met == "no"
    must: has(why_not)
    fix: give the cause in a line
    break: One of our two sellers left => -
  - id: short
    severity: judgment
    says: There are under nine months of cash. Has the lead investor heard it by telephone?
    if: burn > 0 and runway_months < 9
    fix: call before sending
    break: "months: 15 => months: 7"
