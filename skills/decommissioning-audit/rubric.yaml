name: decommissioning plan
against: the access logs of a full quarter. Look for callers that are not listed, and for copies of the data in backups
fields: {dark: date, teardown: date, notice days: 0..1000}
sections: [Clean-up|Cleanup, Way back|Rollback]
tables:
  consumers:
    section: Consumers|Dependants
    min: 0
    columns: {Consumer: text, Told: date, Moves to: text, Moved by: date}
  sets:
    section: Data
    min: 0
    columns: {Set: text, Fate: migrate|archive|destroy, "On": date, Retain until: optional date, Legal hold: yes|no}
rules:
  - id: notice
    says: Each consumer has its notice before the system goes dark
    each: consumers
    must: days(told, dark) >= notice_days
    fix: go dark no sooner than {add_days(told, notice_days)}
    break: 2027-02-15 => 2027-04-01
  - id: moved
    says: Each consumer has moved before the system goes dark
    each: consumers
    must: moved_by <= dark
    fix: help it move sooner, or wait
    break: 2027-05-14 => 2027-06-14
  - id: retained
    says: Nothing is destroyed within its retention period, or under a legal hold
    each: sets
    if: fate == "destroy"
    must: legal_hold == "no" and not (on < retain_until)
    fix: archive it instead
    break: "| archive | => | destroy |"
  - id: saved-first
    says: Data that is kept leaves before the teardown
    each: sets
    if: fate != "destroy"
    must: on < teardown
    fix: copy it, and read the copy, first
    break: 2027-06-20 => 2027-07-20
  - id: short-dark
    severity: judgment
    says: The system is dark for under a month. Could a monthly job have been missed?
    if: days(dark, teardown) < 31
    fix: wait through a month's end, or show from the logs that there is none
    break: "teardown: 2027-07-15 => teardown: 2027-06-25"
