name: investment thesis
against: the diligence notes and the term sheet. Look for proceeds that ignore dilution or preferences, and for evidence that came only from management
fields: {invested: unsigned amount, fund size: amount, position limit: percent, years held: 1..30, hurdle: percent, expected multiple: number, recommendation: invest|pass}
sections: [The case against|Risks]
tables:
  claims:
    section: Claims|Thesis
    columns: {Claim: text, Evidence: text, Wrong if: text, Known by: date}
  outcomes:
    section: Outcomes|Scenarios
    min: 3
    columns: {Outcome: text, Probability: share, Proceeds: amount}
let: {multiple: 'sum(outcomes, probability * proceeds) / invested'}
rules:
  - id: weighed
    says: The probabilities come to 100%, and give the expected multiple
    must: abs(sum(outcomes.probability) - 1) <= 0.002 and about(expected_multiple, multiple, 1)
    fix: they come to {percent(sum(outcomes.probability))}, and give {round(multiple, 2)}
    break: "multiple: 2.3 => multiple: 2.9"
  - id: can-lose
    says: One outcome loses money
    must: any(outcomes, proceeds < invested and probability > 0)
    fix: describe how it goes wrong
    break: ["| 1,000,000 | => | 4,000,000 |", "multiple: 2.3 => multiple: 2.5"]
  - id: hurdle
    says: An investment's expected multiple beats the hurdle over the years held
    if: recommendation == "invest"
    must: multiple >= (1 + hurdle) ** years_held
    fix: it needs {round((1 + hurdle) ** years_held, 2)}; pay less, or pass
    break: "held: 5 => held: 7"
  - id: size
    says: The position is within the fund's limit
    if: recommendation == "invest"
    must: invested <= fund_size * position_limit
    fix: invest at most {fund_size * position_limit}
    break: "limit: 10% => limit: 5%"
  - id: coin-toss
    severity: judgment
    says: Losing money is at least as likely as not. Is the fund built for such bets?
    if: recommendation == "invest" and sum(filter(outcomes, proceeds < invested).probability) >= 0.5
    fix: have a partner who did not source it argue against
    break: ["| 20% | 1,000,000 | => | 50% | 1,000,000 |", "| 50% | 8,000,000 | => | 5% | 8,000,000 |", "| 30% | => | 45% |", "multiple: 2.3 => multiple: 2.1"]
