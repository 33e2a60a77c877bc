name: IP strategy
against: the registers and the contracts of those who did the work. Look for an earlier disclosure, such as a pitch or an offer for sale
fields: {budget: amount}
sections: [Freedom to operate]
tables:
  assets:
    section: Assets|Portfolio
    columns: {Asset: text, Form: patent|design|mark|copyright|secret|publish, Detectable: yes|no, Disclosed: optional date, Filed: optional date, Abroad by: optional date, Assigned: yes|no, Yearly cost: unsigned amount}
rules:
  - id: priority
    says: Filing abroad is planned within twelve months for a patent, and six for a mark or design (Paris Convention, Art. 4)
    each: assets
    if: has(abroad_by)
    must: 'abroad_by <= add_months(filed, form == "patent" ? 12 : 6)'
    fix: bring it forward, or lose the priority date
    break: 2027-07-23 => 2028-01-23
  - id: novelty
    says: A patent that is meant for abroad is filed before the invention is disclosed, and any other within a year of that
    each: assets
    if: form == "patent" and has(disclosed) and (has(abroad_by) or has(filed))
    must: 'filed <= (has(abroad_by) ? disclosed : add_months(disclosed, 12))'
    fix: put off the disclosure, or ask which countries have a grace period
    break: "| patent | yes | 2027-03-15 | => | patent | yes | 2026-11-15 |"
  - id: secret
    says: A trade secret has been neither disclosed nor filed
    each: assets
    if: form == "secret"
    must: not has(disclosed) and not has(filed)
    fix: choose another form of protection
    break: "| secret | no | - | => | secret | no | 2027-03-15 |"
  - id: afford
    says: The yearly costs fit the budget
    must: sum(assets.yearly_cost) <= budget
    fix: drop a country or an asset
    break: 38,000 => 58,000
  - id: title
    severity: judgment
    says: An asset has not been assigned to the company. Who owns it?
    each: assets
    if: assigned == "no"
    fix: have counsel get the assignment now
    break: "| yes | 6,000 | => | no | 6,000 |"
