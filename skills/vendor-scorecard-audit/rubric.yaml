name: vendor scorecard
against: the contract and your own receiving records. Look for figures that the supplier provided, and for targets softer than the contract's
fields: {fees: amount, score: percent, pass mark: percent, credit claimed: amount, standing: preferred|approved|probation|exit}
sections: [Our part]
tables:
  measures:
    section: Measures|Service levels
    columns: {Measure: text, Weight: share, Better: higher|lower, Target: number, Actual: number, Met: yes|no, Critical: yes|no, Credit rate: share, Correction: optional text}
let: {missed: 'filter(measures, met == "no")'}
rules:
  - id: met
    says: A measure is met when the actual reaches the target, in its direction
    each: measures
    must: '(met == "yes") == (better == "higher" ? actual >= target : actual <= target)'
    fix: mark it by the figures
    break: "| 15 | 11 | => | 15 | 19 |"
  - id: score
    says: The weights come to 100%, and the score is the weight of what was met
    must: abs(sum(measures.weight) - 1) <= 0.002 and about(score, 1 - sum(missed.weight))
    fix: write {percent(1 - sum(missed.weight))}
    break: "score: 70% => score: 85%"
  - id: credit
    says: The credit is the fees times the rates of the measures missed
    must: about(credit_claimed, fees * sum(missed.credit_rate))
    fix: claim {fees * sum(missed.credit_rate)}
    break: "claimed: 4,800 => claimed: 0"
  - id: standing
    says: Good standing needs the pass mark, no critical miss, and a correction for each other
    if: standing in ["preferred", "approved"]
    must: score >= pass_mark and none(missed, critical == "yes" or not has(correction))
    fix: put the supplier on probation
    break: "| 95.5 | no | no | => | 95.5 | no | yes |"
  - id: leaving
    severity: judgment
    says: The supplier is to be dropped. Does the contract allow it, and is a successor ready?
    if: standing == "exit"
    fix: ask counsel before telling them
    break: "standing: approved => standing: exit"
