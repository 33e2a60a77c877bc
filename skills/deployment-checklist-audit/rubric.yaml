name: deployment checklist
against: the rehearsal's log. Look for timings that are guesses, and for an undo that has never been run
fields: {artefact|artifact: text, window opens: time, window closes: time, operator: text, decider: text}
sections: [Abort if|Rollback triggers, Who is told|Communication]
tables:
  steps:
    section: Steps
    columns: {Step: id, Kind: backup|change|irreversible|verify, Action: text, Check: text, Takes: duration, Undo|Rollback: optional text, Undo takes: optional duration}
rules:
  - id: window
    says: The steps, and undoing them all, fit in the window
    must: sum(steps, takes + (undo_takes ?? 0)) <= minutes(window_opens, window_closes)
    fix: ask for {sum(steps, takes + (undo_takes ?? 0))} minutes, or split the deployment
    break: 23:00 UTC => 22:15 UTC
  - id: way-back
    says: A change has an undo, with its time
    each: steps
    if: kind == "change"
    must: has(undo) and has(undo_takes)
    fix: write the undo, or call the step irreversible
    break: "| Drop the column | => | - |"
  - id: backup-first
    says: A backup comes before any irreversible step
    each: steps
    if: kind == "irreversible"
    must: 'running(kind == "backup" ? 1 : 0) > 0'
    fix: take a backup, and restore it, first
    break: "| 1 | backup | => | 1 | irreversible |"
    also: [no-return]
  - id: proven
    says: The last step verifies the whole
    must: last(steps).kind == "verify"
    fix: end with what a user would do
    break: "| 5 | verify | => | 5 | change |"
  - id: two-people
    says: The one who calls an abort is not the one who types
    must: operator != decider
    fix: name a second person
    break: "decider: On-call lead => decider: Release engineer"
  - id: no-return
    severity: judgment
    says: A step cannot be undone. Could it wait for another day?
    each: steps
    if: kind == "irreversible"
    fix: have the data's owner agree to it
    break: "| 4 | change | => | 4 | irreversible |"
