name: gate review
against: the criteria set at the previous gate. Look for weights that have moved since, and for sunk cost used as a reason
fields: {gate: text, decision: go|hold|recycle|kill, score: number, pass mark: number, released: amount, gatekeeper: text, project lead: text}
sections: [Next gate|Next steps]
tables:
  knockouts:
    section: Knock-outs|Must meet
    columns: {Criterion: text, Met: yes|no|unknown, Evidence: text}
  criteria:
    section: Scorecard|Should meet
    columns: {Criterion: text, Weight: share, Rating: 1..5, Evidence: text}
rules:
  - id: weighed
    says: The weights come to 100%, and the score is the weighted rating
    must: abs(sum(criteria.weight) - 1) <= 0.002 and about(score, sum(criteria, weight * rating))
    fix: the weights come to {percent(sum(criteria.weight))}, and give {sum(criteria, weight * rating)}
    break: "score: 3.7 => score: 4.1"
  - id: earned
    says: A go needs every knock-out met, and the pass mark
    if: decision == "go"
    must: all(knockouts, met == "yes") and min(score, sum(criteria, weight * rating) / sum(criteria.weight) + 0.005) >= pass_mark
    fix: recycle it for the missing evidence, or kill it
    break: "| Free to operate | yes | => | Free to operate | unknown |"
  - id: money
    says: A project that is held or killed is given no money
    if: decision in ["hold", "kill"]
    must: released == 0
    fix: release nothing
    break: "decision: go => decision: hold"
  - id: independent
    says: The project's lead does not keep its gate
    must: gatekeeper != project_lead
    fix: ask whoever controls the funds
    break: "gatekeeper: Head of product => gatekeeper: Pump engineering lead"
  - id: weak-spot
    severity: judgment
    says: It goes ahead with a criterion at the lowest rating. Is the average hiding a fatal flaw?
    if: decision == "go" and min(criteria.rating) == 1
    fix: have a second gatekeeper look at that criterion
    break: ["| 30% | 3 | => | 30% | 1 |", "| 40% | 4 | => | 40% | 5 |", "score: 3.7 => score: 3.5"]
