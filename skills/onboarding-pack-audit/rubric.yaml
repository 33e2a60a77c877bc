name: onboarding pack
against: the role's description and the last newcomer's remarks. Look for milestones that are only attendance, and for access beyond the role
fields: {role: text, start: date, probation ends: optional date, manager: text, buddy: text}
sections: [People to meet]
tables:
  checklist:
    section: Checklist
    columns: {ID: id, Item: text, Kind: setup|training|sensitive access|review|other, After: optional refs checklist, Due: date, Owner: text}
  milestones:
    section: Milestones
    min: 3
    columns: {By: date, You have|Outcome: text}
rules:
  - id: day-one
    says: What has to be set up is ready by the first day
    each: checklist
    if: kind == "setup"
    must: due <= start
    fix: ask for it sooner
    break: 2027-02-25 => 2027-03-02
  - id: trained-first
    says: Sensitive access follows its training
    each: checklist
    if: kind == "sensitive access"
    must: any(after, kind == "training" and due <= this.due)
    fix: link the training, and date it first
    break: 2027-03-03 => 2027-03-12
  - id: early-win
    says: Something real is finished in the first two weeks
    must: days(start, min(milestones.by)) <= 14
    fix: find a smaller first task
    break: 2027-03-10 => 2027-03-31
  - id: warning
    says: A review comes at least three weeks before probation ends
    if: has(probation_ends)
    must: any(checklist, kind == "review" and days(due, probation_ends) >= 21)
    fix: hold it while there is time to improve
    break: 2027-04-15 => 2027-05-28
  - id: buddy
    severity: judgment
    says: The buddy is the manager. Is there really no peer to ask?
    if: buddy == manager
    fix: look in a neighbouring team
    break: "buddy: Senior payroll specialist => buddy: Payroll manager"
