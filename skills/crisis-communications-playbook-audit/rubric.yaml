name: crisis playbook
against: the risk register and the last rehearsal. Look for a fallback that depends on the same systems, and for a scenario in which a leader is the problem
fields: {revised: date, rehearsed: optional date}
tables:
  roles:
    section: Roles|Team
    columns: {Role: lead|speak|approve|other, Holder: text, Deputy: text}
  audiences:
    section: Order|Audiences
    columns: {Audience: affected|authorities|staff|customers|investors|press, Within: duration, Channel: text, Fallback: text}
  statements:
    section: Statements|Holding statements
    columns: {Scenario: id, Statement: text, Next update: duration}
let: {public: 'min(filter(audiences, audience == "press").within)'}
rules:
  - id: cast
    says: Someone leads, someone else speaks, and each role has another person as deputy
    must: any(roles, role == "lead") and any(roles, role == "speak") and first(filter(roles, role == "lead")).holder != first(filter(roles, role == "speak")).holder and none(roles, holder == deputy)
    fix: split the roles
    break: "| lead | Operations director | => | lead | Chief executive |"
  - id: not-from-the-news
    says: Those affected, and staff, hear no later than the press
    must: any(audiences, audience == "affected" and within <= public) and any(audiences, audience == "staff" and within <= public)
    fix: tell them first
    break: "| staff | 45 min | => | staff | 3h |"
  - id: holding
    says: A holding statement neither stonewalls nor reassures ahead of the facts
    each: statements
    must: not (statement matches `(?i)no comment|isolated incident|no (risk|danger|cause for)|(completely|perfectly) safe`)
    fix: say what is known, and what you are doing
    break: Please do not use it. => This is an isolated incident.
  - id: untried
    severity: judgment
    says: It has not been rehearsed within a year. Do the numbers still ring?
    if: not (days(rehearsed, revised) <= 365)
    fix: run an exercise
    break: 2026-10-14 => 2024-10-14
