name: breach record
against: the incident's timeline. Look for awareness dated later than the first clear report, and for reassurance that the logs cannot support
fields: {role: optional controller|processor, aware: time, risk: unlikely|some|high, people: unsigned number, contact: text}
sections: [What happened|Nature of the breach, Consequences|Likely consequences, Measures|Measures taken]
tables:
  categories:
    section: Data|Data affected
    columns: {Category: text, Sensitive: yes|no, Encrypted: yes|no}
  notices:
    section: Notices|Notifications
    min: 0
    columns: {To: authority|individuals|controller|other, Sent: time, Reason for delay: optional text}
let: {told: 'min(filter(notices, to == "authority").sent)'}
rules:
  - id: authority
    says: Unless harm is unlikely, a controller notifies the authority; a processor always tells its controller (GDPR Art. 33)
    if: risk != "unlikely" or role == "processor"
    must: 'role == "processor" ? any(notices, to == "controller" and sent >= aware) : told >= aware'
    fix: send what is known now
    break: "| authority | => | other |"
  - id: deadline
    says: The authority's notice falls within 72 hours of awareness, or gives the reason for the delay (GDPR Art. 33)
    each: notices
    if: to == "authority" and sent == told
    must: hours(aware, sent) <= 72 or has(reason_for_delay)
    fix: it was sent after {round(hours(aware, sent), 1)} hours; say why
    break: 2027-03-08 09:00 UTC => 2027-03-08 17:00 UTC
  - id: individuals
    says: Where the risk is high, the people are told (GDPR Art. 34)
    if: risk == "high" and role != "processor"
    must: any(notices, to == "individuals")
    fix: write to them, or announce it publicly if they cannot be reached
    break: "| individuals | => | other |"
  - id: late
    severity: judgment
    says: The authority was told after 72 hours. Will the reason stand?
    if: any(notices, to == "authority" and has(reason_for_delay)) and hours(aware, told) > 72
    fix: have counsel read it
    break: 2027-03-08 09:00 UTC | - => 2027-03-09 09:00 UTC | The logs came late
  - id: undue
    severity: judgment
    says: The people, or the controller, were told over a week after awareness. Was that without undue delay (GDPR Art. 33, 34)?
    if: days(aware, min(filter(notices, to == "individuals").sent)) > 7 or days(aware, min(filter(notices, to == "controller").sent)) > 7
    fix: record what held it up, and have counsel read that
    break: 2027-03-08 14:00 UTC => 2027-04-08 14:00 UTC
  - id: played-down
    severity: judgment
    says: Sensitive data was readable, yet the risk is not called high. Why not?
    if: risk != "high" and any(categories, sensitive == "yes" and encrypted == "no")
    fix: have the data protection officer decide
    break: "risk: high => risk: some"
