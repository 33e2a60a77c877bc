name: safety report
against: the case files and the reference safety information. Look for an event called expected that is not listed, and for awareness dated late
fields: {exposed: number, with serious events: number, serious rate: share}
sections: [Assessment|Conclusion]
tables:
  cases:
    section: Cases|Line listing
    min: 0
    columns:
      Case: id
      Participant|Subject: text
      Event: text
      Seriousness: not serious|medically important|hospital|disability|birth defect|life-threatening|fatal
      Related: yes|no
      Expected: yes|no
      Aware: date
      Reported: optional date
    let: {limit: 'seriousness in ["fatal", "life-threatening"] ? 7 : 15'}
let: {people: 'count(distinct(filter(cases, seriousness != "not serious").participant))'}
rules:
  - id: expedited
    says: A serious, related and unexpected case has been reported, and not before it was known
    each: cases
    if: seriousness != "not serious" and related == "yes" and expected == "no"
    must: reported >= aware
    fix: report it now; it was due by {add_days(aware, limit)}
    break: "| life-threatening | yes | yes | => | life-threatening | yes | no |"
  - id: people
    says: The number with serious events counts each participant once
    must: with_serious_events == people
    fix: write {people}
    break: "serious events: 2 => serious events: 3"
  - id: rate
    says: The rate is those participants over the number exposed
    must: about(serious_rate, people / exposed)
    fix: write {percent(people / exposed)}
    break: 0.8% => 0.4%
  - id: late
    severity: judgment
    says: A report missed its 15 days, or its 7 for a death or a threat to life (ICH E2A). Is the cause given, and mended?
    each: cases
    if: seriousness != "not serious" and related == "yes" and expected == "no" and days(aware, reported) > limit
    fix: have the head of safety record the deviation
    break: 2026-08-14 => 2026-08-24
  - id: death
    severity: judgment
    says: A participant died. Has a physician reviewed the cause, and whether the trial goes on?
    each: cases
    if: seriousness == "fatal"
    fix: refer it to the monitoring committee
    break: "| life-threatening | => | fatal |"
