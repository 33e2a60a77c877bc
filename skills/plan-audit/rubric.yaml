name: task breakdown
against: the goal in its owner's words. Ask whether all these tasks could be done and the goal still be missed
fields: {days available: number, critical path: number}
sections: [Left out|Out of scope]
tables:
  outcomes: {section: Outcomes, columns: {ID: id, Outcome: text, Measure: text}}
  tasks:
    section: Tasks
    columns: {ID: id, Task: text, Serves: refs outcomes, After|Depends on: optional refs tasks, Days: number, Done by day: number}
rules:
  - id: served
    says: Some task serves each outcome
    each: outcomes
    must: id in tasks.serves
    fix: add a task, or move the outcome to what is left out
    break: "report | O2 => report | O1"
  - id: earliest
    says: A task is done its own days after the last of those that it waits for
    each: tasks
    must: days > 0 and done_by_day == (max(after.done_by_day) ?? 0) + days
    fix: write {(max(after.done_by_day) ?? 0) + days}, and see that no tasks wait for each other
    break: "| 1 | 3 | => | 1 | 1 |"
  - id: longest-chain
    says: The critical path is the last day on which a task is done
    must: critical_path == max(tasks.done_by_day)
    fix: write {max(tasks.done_by_day)}
    break: "critical path: 6 => critical path: 5"
  - id: small
    says: No task takes more than three days
    each: tasks
    must: days <= 3
    fix: split it, or start with a spike
    break: "| T1 | 1 | 3 | => | T1 | 3.5 | 5.5 |"
    also: [earliest]
  - id: over
    severity: judgment
    says: The longest chain takes more days than there are. Which outcome goes?
    if: critical_path > days_available
    fix: the goal's owner chooses
    break: "days available: 8 => days available: 5"
