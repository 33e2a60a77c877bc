name: debugging log
against: the diff. See that the fix removes the confirmed cause, and does not just quiet the symptom
given: ["exists bill/refund.go:29", changed bill/refund.go:29, passed TestRefundRace]
fields: {reproduce: text, outcome: fixed|handed back, fix at: optional text, regression test: optional list}
sections: [Symptom, Conclusion]
tables:
  cycles:
    section: Cycles|Experiments
    columns: {Hypothesis: id, Prediction: text, Observed: text, Result: confirmed|refuted|unclear}
rules:
  - id: cause-first
    says: A fix rests on a hypothesis that was confirmed
    if: outcome == "fixed"
    must: any(cycles, result == "confirmed")
    fix: find out why it works now, or it will come back
    break: "| confirmed | => | unclear |"
  - id: fix-is-there
    says: A fix names a line of a file that the work changes
    if: outcome == "fixed"
    must: has(fix_at) and exists(fix_at) and changed(fix_at)
    fix: "give fix at: path:line"
    break: refund.go:29 => invoice.go:29
  - id: regression
    says: A fix has a regression test that passed in steer's check
    if: outcome == "fixed"
    must: has(regression_test) and passed(regression_test)
    fix: add a test that fails without the fix
    break: "regression test: TestRefundRace => regression test: none"
  - id: stop-at-five
    says: After five ideas that led nowhere, the work is handed back
    each: cycles
    if: row > 5
    must: 'running(result == "confirmed" ? 0 : 1) - (result == "confirmed" ? 0 : 1) < 5 or outcome == "handed back"'
    fix: run steer task handback with this log
    severity: warning
    break: "| They differ | refuted | => | They differ | refuted |\n| Clock | Skew | No skew | refuted |\n| Cache | A hit | A miss | refuted |\n| Pool | Reuse | No reuse | refuted |"
  - id: masked
    severity: judgment
    says: The conclusion speaks of a sleep, retry, time-out or skip. Does that remove the cause?
    if: outcome == "fixed" and conclusion matches `\b(sleeps?|retr(y|ies)|time-?outs?|skip(s|ped)?|tolerance)\b`
    fix: have a reviewer compare the fix with the confirmed cause
    break: now happens inside the transaction => now has a short sleep before it
