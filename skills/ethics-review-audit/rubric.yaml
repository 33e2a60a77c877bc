name: ethics review
against: what those consulted really said. Look for a group that is missing, and for safeguards that are only a policy
fields: {sponsor: text, chair: text, launch: date, decision: approve|conditions|decline}
sections: [Redress|Appeals, Dissent]
tables:
  groups:
    section: Affected|Stakeholders
    min: 2
    columns: {Group: id, Gains: optional text, Can refuse: yes|no, Consulted: yes|no}
  harms:
    section: Harms
    columns: {Harm: text, To: refs groups, Severity: minor|moderate|severe, Reversible: yes|no, Safeguard: optional text, In place by: optional date}
rules:
  - id: voice
    says: A group that bears a harm and cannot refuse has been consulted
    each: groups
    if: decision != "decline" and can_refuse == "no" and group in harms.to
    must: consulted == "yes"
    fix: ask them, or those who speak for them
    break: rounds | no | yes => rounds | no | no
  - id: before-launch
    says: A harm that is more than minor has a safeguard in place by the launch
    each: harms
    if: decision != "decline" and severity != "minor"
    must: has(safeguard) and in_place_by <= launch
    fix: make it a condition, or put off the launch
    break: 2027-05-14 => 2027-09-14
  - id: disinterested
    says: The sponsor does not chair the review
    must: chair != sponsor
    fix: find a chair with nothing to gain
    break: An outside director => Head of product
  - id: one-sided
    severity: judgment
    says: A group bears a harm, gains nothing and cannot refuse. What justifies that?
    each: groups
    if: decision != "decline" and not has(gains) and can_refuse == "no" and group in harms.to
    fix: take it to the board
    break: Fewer rounds => -
