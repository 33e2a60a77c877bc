name: contract review
against: the contract's own text and its linked terms. Look for a summary that is kinder than the clause, and for carve-outs that undo a protection
fields: {side: text, yearly value: amount, term ends: date, notice days: optional unsigned number, notice by: optional date, liability cap: optional number, worst loss: number, recommendation: sign|negotiate|decline}
sections: [Missing|Missing clauses]
tables:
  clauses:
    section: Clauses|Deviations
    columns: {Clause: text, Topic: text, Says: text, Position: preferred|fallback|outside, Redline: optional text, Conceded by: optional text}
rules:
  - id: renewal
    says: The date for notice leaves the whole notice period before the term ends
    if: has(notice_days)
    must: days(notice_by, term_ends) >= notice_days
    fix: give notice by {add_days(term_ends, -notice_days)}
    break: 2028-01-31 => 2028-02-29
  - id: answered
    says: A clause outside the playbook has a redline, or someone who conceded it
    each: clauses
    if: position == "outside"
    must: has(redline) or has(conceded_by)
    fix: propose words, or escalate it
    break: "| General counsel | => | - |"
  - id: ready
    says: Signing is advised only when everything outside the playbook has been conceded
    if: recommendation == "sign"
    must: none(clauses, position == "outside" and not has(conceded_by))
    fix: advise negotiating
    break: "recommendation: negotiate => recommendation: sign"
    also: [uncovered]
  - id: uncovered
    severity: judgment
    says: Signing is advised with a cap below the worst loss. Who bears the rest?
    if: recommendation == "sign" and liability_cap < worst_loss
    fix: have the budget's owner accept it, or insure it
    break: ["recommendation: negotiate => recommendation: sign", "750,000\" | - | => 750,000\" | General counsel |"]
