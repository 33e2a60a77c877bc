name: privacy impact assessment
against: what the system really collects and logs. Look for a less intrusive way that was not considered, and for risks written from the company's side
fields: {assessed: date, starts: date, decision: proceed|consult|stop}
sections: [Advice|Consultation]
tables:
  purposes:
    section: Purposes
    columns: {ID: id, Purpose: text, Basis|Lawful basis: consent|contract|legal obligation|vital interests|public task|legitimate interests}
  items:
    section: Data
    columns: {Item: text, For: refs purposes, Special: yes|no, Condition: optional text, Kept|Retention: text}
  risks:
    section: Risks
    columns: {Harm: text, Before: low|medium|high, Measure: text, After: low|medium|high}
rules:
  - id: prior
    says: The assessment comes before the processing (GDPR Art. 35)
    must: assessed < starts
    fix: put off the start
    break: "starts: 2027-04-01 => starts: 2027-01-04"
  - id: special
    says: A special category of data has its condition (GDPR Art. 9)
    each: items
    if: special == "yes"
    must: has(condition)
    fix: name the condition, or do not collect it
    break: "| P2 | no | => | P2 | yes |"
  - id: consult
    says: With a high risk left, the authority is consulted first (GDPR Art. 36)
    if: any(risks, after == "high")
    must: decision != "proceed"
    fix: lower the risk, or consult
    break: no stops | low => no stops | high
  - id: limited
    says: No data is kept without end (GDPR Art. 5)
    each: items
    must: not (kept matches `(?i)indefinite|forever|permanent|unlimited`)
    fix: give a period, or the event that ends it
    break: 2 days => Indefinitely
  - id: free-consent
    severity: judgment
    says: A purpose rests on consent. Can people refuse, and withdraw, at no cost?
    each: purposes
    if: basis == "consent"
    fix: have the data protection officer confirm it
    break: "| legitimate interests | => | consent |"
