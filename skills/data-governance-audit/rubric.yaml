name: data governance policy
against: the warehouse's real grants and lineage. Look for extracts that are not registered, and for retention that nothing enforces
fields: {as of: date}
sections: [Disputes|Escalation]
tables:
  classes:
    section: Classes|Classification
    min: 2
    columns: {Class: id, Level: 0..9, Who may see it: text, Review months: 1..60}
  sets:
    section: Register|Data assets
    columns: {Set: id, Class: ref classes, Owner: text, Made from: optional refs sets, De-identified: yes|no, Kept months: number, Access reviewed: date}
rules:
  - id: inherits
    says: A set is classed no lower than those that it is made from, unless it is de-identified
    each: sets
    if: has(made_from) and de_identified == "no"
    must: all(made_from, class.level <= this.class.level)
    fix: raise its class
    break: "| Refill reminders | Restricted | => | Refill reminders | Confidential |"
  - id: outlives
    says: A copy that identifies people is kept no longer than its sources
    each: sets
    if: has(made_from) and de_identified == "no"
    must: kept_months <= min(made_from.kept_months)
    fix: keep it at most {min(made_from.kept_months)} months
    break: "| no | 12 | => | no | 60 |"
  - id: reviewed
    says: Access was reviewed within its class's period
    each: sets
    must: add_months(access_reviewed, class.review_months) >= as_of
    fix: have the owner confirm each grant
    break: 2026-09-01 => 2025-09-01
  - id: anonymous
    severity: judgment
    says: A set is said to be de-identified. Has anyone tried to find a person in it?
    each: sets
    if: de_identified == "yes"
    fix: have the privacy lead test it
    break: "| no | 12 | => | yes | 12 |"
