name: health review
against: the usage data and last year's losses. Look for results that the customer has never confirmed, and for silence scored as content
fields: {as of: date, use weight: share, results weight: share, relationship weight: share, green from: 0..100, red below: 0..100, revenue at risk: amount}
sections: [How the score did|Back-test]
tables:
  accounts:
    section: Accounts
    columns: {Account: id, Revenue: unsigned amount, Renews: date, Use: 0..100, Results: 0..100, Relationship: 0..100, Score: number, Alarm: optional text, Colour|Color: red|amber|green, Action: optional text}
    let: {weighed: use * use_weight + results * results_weight + relationship * relationship_weight}
let: {exposed: 'sum(filter(accounts, colour != "green").revenue)'}
rules:
  - id: score
    says: The score is the signals, by weights that come to 100%
    each: accounts
    must: about(score, weighed) and abs(use_weight + results_weight + relationship_weight - 1) <= 0.002
    fix: write {round(weighed, 0)}
    break: "| 54 | => | 60 |"
  - id: colour
    says: A colour is no better than its score, and an alarm makes it red
    each: accounts
    must: 'rank(colour) <= (has(alarm) or score < red_below ? 1 : score < green_from ? 2 : 3)'
    fix: lower it
    break: "left | red | => left | amber |"
  - id: at-risk
    says: The revenue at risk is that of all accounts that are not green
    must: revenue_at_risk == exposed
    fix: write {exposed}
    break: "risk: 210,000 => risk: 120,000"
  - id: renewal
    says: An account that is not green within 120 days of renewal has an action
    each: accounts
    if: colour != "green" and days(as_of, renews) <= 120
    must: has(action)
    fix: answer its weakest signal
    break: Train the two faculties that never started => -
  - id: imminent
    severity: judgment
    says: A red account renews within 90 days. Is it still in the forecast?
    each: accounts
    if: colour == "red" and days(as_of, renews) <= 90
    fix: tell finance, and an executive
    break: 2027-11-30 => 2027-04-15
