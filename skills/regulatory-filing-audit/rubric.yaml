name: filing cover
against: the regulator's current instructions. Look for a changed definition, wrong units, and a deadline counted the wrong way
fields: {form: text, period end: date, days allowed: optional number, due: date, files on: date}
tables:
  lines:
    section: Tie-out|Reconciliation
    columns: {Line: text, Source: text, Per source: amount, Adjustment: amount, Reported: amount, Previous: optional number, Note: optional text}
  signatures:
    section: Sign-off|Approvals
    columns: {Role: preparer|reviewer|officer, Who: text, Signed: date}
rules:
  - id: on-time
    says: It is filed by the due date, which is no later than the rule allows
    must: files_on <= due and not (days(period_end, due) > days_allowed)
    fix: file sooner, or ask for an extension in writing
    break: "due: 2027-04-30 => due: 2027-05-15"
  - id: ties
    says: A reported figure is its source and its adjustment
    each: lines
    must: reported == per_source + adjustment
    fix: report {per_source + adjustment}, or show the other adjustment
    break: 4,510,000 => 4,820,000
  - id: explained
    says: An adjustment, or a movement of over a fifth, has a note
    each: lines
    if: adjustment != 0 or abs(reported - previous) > abs(previous) / 5
    must: has(note)
    fix: give the instruction or the cause
    break: A new marketplace customer since January => -
  - id: three-hands
    says: Preparer, reviewer and officer are different people, who sign in that order before it is filed
    must: count(distinct(signatures.role)) == 3 and count(distinct(signatures.who)) == count(signatures) and all(signatures, signed <= files_on and (row == 1 or (signed >= prev.signed and rank(role) >= rank(prev.role))))
    fix: have it signed again, in order
    break: 2027-04-20 => 2027-04-23
  - id: last-day
    severity: judgment
    says: It is to be filed on the last day. What if the portal rejects it?
    if: files_on == due
    fix: have the officer accept that, or file sooner
    break: "files on: 2027-04-26 => files on: 2027-04-30"
