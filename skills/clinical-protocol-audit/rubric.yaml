name: protocol synopsis
against: the earlier studies and the investigator's brochure. Look for a difference chosen to make the trial affordable, and for harms that no visit would detect
fields: {difference: number, standard deviation: number, power: percent, dropout: share, per arm: number, vulnerable participants: yes|no}
sections: [Design, Eligibility|Population, Stopping rules]
tables:
  visits:
    section: Visits|Schedule of activities
    min: 2
    columns: {ID: id, Day: number, Procedures: text}
  endpoints:
    section: Endpoints|Outcomes
    columns: {Endpoint: text, Rank: primary|secondary|safety|exploratory, At: refs visits}
let:
  needed: 'ceil(2 * (power >= 0.99 ? 18.37 : power >= 0.95 ? 12.99 : power >= 0.9 ? 10.5 : power >= 0.85 ? 8.97 : 7.84) * (standard_deviation / difference) ** 2 / (1 - dropout))'
rules:
  - id: size
    says: Each arm is large enough for a power of 80, 85, 90, 95 or 99%, at a two-sided 5%, after dropout
    must: power in [0.8, 0.85, 0.9, 0.95, 0.99] and per_arm >= needed
    fix: enrol at least {needed} in each arm
    break: "per arm: 143 => per arm: 140"
  - id: primary
    says: There is one primary endpoint, and one for safety
    must: count(endpoints, rank == "primary") == 1 and any(endpoints, rank == "safety")
    fix: choose the one that the trial is sized for, and say how harms are counted
    break: "| safety | => | primary |"
  - id: consent
    says: Consent is taken at the first visit (ICH E6)
    must: first(visits).procedures contains "consent"
    fix: move it before every other procedure
    break: ["Informed consent, blood => Blood", "| Randomisation | => | Consent, randomisation |"]
  - id: schedule
    says: Visits are in the order of their days
    each: visits
    must: day >= prev.day
    fix: correct the day
    break: "| 28 | => | 98 |"
  - id: vulnerable
    severity: judgment
    says: Some participants may be unable to consent freely. Could the question be answered without them?
    if: vulnerable_participants == "yes"
    fix: set out the safeguards for the ethics committee
    break: "participants: no => participants: yes"
