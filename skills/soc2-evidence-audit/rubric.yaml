name: SOC 2 evidence
against: the deployment log of the period. Look for releases that are neither approved nor an exception, and for a control worded more strongly than the proof
fields: {period start: date, period end: date, changes deployed: 0..1000000}
sections: [Control, Method]
tables:
  approvals:
    section: Approvals
    columns: {Task: text, Gate: review|accept, Approver: text, Date: date}
  exceptions:
    section: Exceptions
    min: 0
    columns: {Change: text, Date: date, Why: text, Afterwards: text}
given:
  - signed TASK-PAY-004 review lead 2027-02-03
  - signed TASK-PAY-004 accept owner 2027-02-04
  - signed TASK-PAY-007 review lead 2027-03-10
  - signed TASK-PAY-007 accept lead 2027-03-10
rules:
  - id: signed
    says: Each approval is in the ledger
    each: approvals
    must: signed(task, gate, approver, date)
    fix: copy the row from `steer skill evidence`
    break: "| accept | owner | => | accept | director |"
  - id: period
    says: Each acceptance falls within the period
    each: approvals
    if: gate == "accept"
    must: date >= period_start and date <= period_end
    fix: leave that change to its own period
    break: "period end: 2027-03-31 => period end: 2027-02-28"
  - id: both-gates
    says: An accepted change was reviewed first
    each: approvals
    if: gate == "accept"
    must: any(where(approvals.task, task), gate == "review" and date <= this.date)
    fix: add its review, or move it to the exceptions
    break: "| TASK-PAY-007 | review | lead | 2027-03-10 |\n =>"
  - id: complete
    says: The accepted changes and the exceptions add up to the changes deployed
    must: count(distinct(filter(approvals, gate == "accept").task)) + count(exceptions) == changes_deployed
    fix: find the difference, and list it as exceptions
    break: "changes deployed: 3 => changes deployed: 5"
  - id: pattern
    severity: judgment
    says: There is more than one exception, and over one in twenty. Did the control operate?
    if: count(exceptions) > 1 and count(exceptions) > changes_deployed / 20
    fix: raise it with the auditor before fieldwork
    break: ["changes deployed: 3 => changes deployed: 4", "now blocked | => now blocked |\n| Flag changed by hand | 2027-03-02 | Haste | Reverted |"]
