name: analyst briefing
against: the last briefing and the release history. Look for a promise that has been dropped in silence, and for a customer named without consent
fields: {length: duration, cut-off: optional date, confidentiality agreed: yes|no}
sections: [Hard questions]
tables:
  claims:
    section: Claims|Key messages
    columns: {Claim: text, Evidence: text, Available: date, Submit: yes|no, Standing: public|confidential}
  agenda:
    section: Agenda
    columns: {Part: text, Takes: duration}
rules:
  - id: shipped
    says: Only what is available by the cut-off is submitted for evaluation
    each: claims
    if: submit == "yes" and has(cut_off)
    must: available <= cut_off
    fix: present it as a plan
    break: 2027-10-01 | no => 2027-10-01 | yes
  - id: covered
    says: Nothing confidential is shared without an agreement
    each: claims
    if: standing == "confidential"
    must: confidentiality_agreed == "yes"
    fix: get one, or leave it out
    break: "agreed: yes => agreed: no"
  - id: questions
    says: A third of the time is left for questions
    must: 3 * sum(agenda.takes) <= 2 * length
    fix: cut {ceil(sum(agenda.takes) - 2 * length / 3)} minutes
    break: 14 min => 28 min
  - id: superlative
    severity: judgment
    says: A claim says first, only or best. Will someone who knows every rival agree?
    each: claims
    if: claim matches `(?i)\b(the (first|only|best|fastest|leading)|unique)\b`
    fix: have whoever tracks competitors check it
    break: A site goes live => The only system where a site goes live
