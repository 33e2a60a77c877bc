name: NDA triage
against: the agreement itself. Look for a restriction hidden among the definitions or the boilerplate
fields: {route: sign|amend|counsel, we disclose: yes|no, protects: us|them|both, years: number, longest years: number, competitor: yes|no}
sections: [Purpose]
tables:
  exclusions:
    section: Exclusions
    min: 0
    columns: {Exclusion: public|already known|third party|independent|compelled, Clause: text}
  stowaways: {section: Stowaways|Unusual terms, min: 0}
  changes: {section: Changes|Redlines, min: 0}
rules:
  - id: standard
    says: It is signed as it stands only with all five exclusions, and within the longest term
    if: route == "sign"
    must: count(distinct(exclusions.exclusion)) == 5 and years <= longest_years
    fix: amend it
    break: "route: amend => route: sign"
  - id: direction
    says: An agreement that protects only them, when we disclose too, goes to counsel or is made mutual
    if: we_disclose == "yes" and protects == "them"
    must: route == "counsel" or any(changes, text contains "mutual")
    fix: ask for it to be mutual
    break: "protects: both => protects: them"
  - id: escalate
    says: A stowaway, or a competitor, goes to counsel
    if: count(stowaways) > 0 or competitor == "yes"
    must: route == "counsel"
    fix: route it to counsel
    break: None. => - Clause 9 bars us from other suppliers for a year.
  - id: words
    says: An amendment gives its changes
    if: route == "amend"
    must: count(changes) > 0
    fix: write the words to send back
    break: '- Add to clause 3: "(d) is developed by the recipient without use of it". => None.'
  - id: counsel
    severity: judgment
    says: Triage cannot clear this one. What does counsel say?
    if: route == "counsel"
    fix: send it, with the clause numbers
    break: "route: amend => route: counsel"
