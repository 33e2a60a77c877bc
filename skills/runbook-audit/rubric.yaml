name: runbook
against: the last incidents of this alert. Look for what responders did that is not here, and for commands that need rights which on-call lacks
fields: {alert: text, escalate after: duration, escalate to: text}
sections: [Impact|Symptoms, Recovery|Verification]
tables:
  steps:
    section: Steps|Procedure
    columns: {ID: id, Kind: look|fix|destructive|escalate, Do|Action: text, Script: optional text, Expect: text, Otherwise: optional ref steps, Takes: duration}
given: [exists ops/recent.sh, exists ops/rollback.sh, exists ops/park.sh]
rules:
  - id: scripts
    says: Each script is in the repository
    each: steps
    if: has(script)
    must: exists(script)
    fix: correct the path, or commit the script
    break: ops/park.sh => ops/skip.sh
  - id: look-first
    says: The first step changes nothing
    must: first(steps).kind == "look"
    fix: begin by confirming the fault
    break: "| S1 | look | => | S1 | fix |"
  - id: no-dead-end
    says: Every step but an escalation says where to go when it fails, and never in a circle
    each: steps
    if: kind != "escalate"
    must: has(otherwise) and not cyclic(otherwise)
    fix: lead it on to another step, and at last to a person
    break: "| S4 | 5 min | => | S2 | 5 min |"
  - id: in-time
    says: The steps can be tried before it is time to escalate
    must: sum(filter(steps, kind != "escalate").takes) <= escalate_after
    fix: drop the slow steps, and call for help sooner
    break: "| 8 min | => | 28 min |"
  - id: destructive
    severity: judgment
    says: A responder is told to do something that cannot be undone. Is the warning enough?
    each: steps
    if: kind == "destructive"
    fix: have the service's owner read the step
    break: "| S3 | fix | => | S3 | destructive |"
