name: request runbook
against: the record of processing and the list of vendors. Look for a system that is missing, such as logs, analytics or a shared mailbox
fields: {promised days: 1..90}
sections: [Backups]
tables:
  steps:
    section: Steps
    columns: {Step: text, Kind: log|verify|search|review|respond, Owner: text, Deputy: text, Days: unsigned number}
  systems:
    section: Systems
    columns: {System: text, Found by: text, On erasure: delete|anonymise|anonymize|keep, Ground: optional text}
rules:
  - id: month
    says: The steps fit the promise, and the promise fits the shortest month, of 28 days (GDPR Art. 12)
    must: sum(steps.days) <= promised_days and promised_days <= 28
    fix: they take {sum(steps.days)} days; shorten or automate one
    break: "| 7 | => | 17 |"
  - id: identity
    says: There is a response, after identity is verified and the result reviewed
    each: steps
    if: kind == "respond" or row == count(steps) and none(steps, kind == "respond")
    must: 'kind == "respond" and running(kind == "verify" ? 1 : 0) > 0 and running(kind == "review" ? 1 : 0) > 0'
    fix: put both steps before it
    break: "| verify | => | log |"
  - id: ground
    says: Data that is kept against a request has a legal ground (GDPR Art. 17)
    each: systems
    if: on_erasure == "keep"
    must: has(ground)
    fix: name the law or the claim, or delete it
    break: Tax law, ten years => -
  - id: cover
    says: A step's deputy is someone else, since the clock runs through holidays
    each: steps
    must: deputy != owner
    fix: name a second person
    break: "| Platform lead | => | Data engineer |"
  - id: anonymous
    severity: judgment
    says: A system anonymises in place of deleting. Could the person still be picked out?
    each: systems
    if: on_erasure startsWith "anonymi"
    fix: have someone try to identify a record
    break: "| Email | delete | => | Email | anonymise |"
