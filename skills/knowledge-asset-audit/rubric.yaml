name: knowledge article
against: its sources and the articles nearest to it. Look for a step that the expert takes for granted, and for a duplicate
fields: {question: text, also asked as: list, author: text, tried by: text, verified: date, expires: date}
sections: [Answer, Applies when, Does not apply when]
tables:
  claims:
    section: Claims|Evidence
    columns: {Claim: text, Known by: measured|documented|experience, Source: text, Dated: date}
rules:
  - id: one-question
    says: It asks one question, and answers in at most 120 words
    must: count(extract(question, `\?`)) == 1 and words(answer) <= 120
    fix: split it, or move the detail down
    break: in the morning? => in the morning? And which glue should we buy?
  - id: tried
    says: Someone other than its author has followed it
    must: tried_by != author
    fix: watch a newcomer use it
    break: A new operator => Line engineer
  - id: shelf-life
    says: It expires within two years of being verified, and was verified after its newest source
    must: expires > verified and expires <= add_months(verified, 24) and verified >= max(claims.dated)
    fix: verify it again, and set a nearer date
    break: 2028-02-09 => 2035-02-09
  - id: hearsay
    severity: judgment
    says: Every claim rests on experience alone. Does a second expert agree?
    if: all(claims, known_by == "experience")
    fix: ask one, or measure
    break: ["| measured | => | experience |", "| documented | => | experience |"]
