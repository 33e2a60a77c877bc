name: postmortem
against: the logs and the chat of the incident. Look for hindsight, for blame in polite words, and for a start that is really the first alert
fields: {detected by: monitor|staff|customer, time to detect: duration, time to recover: duration, data lost: yes|no}
sections: [Impact]
tables:
  timeline:
    section: Timeline
    columns: {Time: time, Mark: optional start|detected|recovered, Event: text}
  causes:
    section: Causes|Contributing factors|Root causes
    columns: {ID: id, Cause: text}
  actions:
    section: Actions|Action items
    columns: {Action: text, Kind: prevent|detect|mitigate, Answers: refs causes, Owner: text, Due: date}
let: {began: 'first(filter(timeline, mark == "start")).time'}
rules:
  - id: in-order
    says: The timeline runs forward
    each: timeline
    must: time >= prev.time
    fix: sort it, in one time zone
    break: 06:50 UTC => 05:50 UTC
  - id: durations
    says: The times to detect and to recover are those of the timeline, counted from its start
    must: time_to_detect == minutes(began, first(filter(timeline, mark == "detected")).time) and time_to_recover == minutes(began, last(filter(timeline, mark == "recovered")).time)
    fix: mark the start, the detection and the recovery, and count from the first
    break: 1h 12m => 34 min
  - id: answered
    says: Each cause has an action
    each: causes
    must: id in actions.answers
    fix: add one, even if it only limits the harm
    break: "| detect | C2 | => | detect | C1 |"
  - id: noticed
    says: An incident that no monitor caught has an action on detection
    if: detected_by != "monitor"
    must: any(actions, kind == "detect")
    fix: alert on what users felt
    break: "| detect | => | mitigate |"
  - id: blameless
    says: A cause is a condition of the system, and not a person's failing
    each: causes
    must: not (cause matches `(?i)human error|operator error|careless|negligen`)
    fix: say what let the slip do harm
    break: The health probe does not go through the gateway => Human error
  - id: data
    severity: judgment
    says: Data was lost. Must customers or a regulator be told?
    if: data_lost == "yes"
    fix: ask the privacy lead today
    break: "data lost: no => data lost: yes"
