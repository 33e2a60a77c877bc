name: project plan
against: how long such work took last time. Look for waits that are left out, and for one person booked on two tasks
fields: {finish: date, deadline: date}
sections: [Done means|Objective, Assumptions]
tables:
  tasks:
    section: Schedule|Tasks
    columns: {ID: id, Task: text, Owner: text, After|Depends on: optional refs tasks, Start: date, End: date, Days: number}
rules:
  - id: sequence
    says: A task starts after those that it depends on have ended
    each: tasks
    if: has(after)
    must: start > max(after.end)
    fix: start after {max(after.end)}, or drop the link
    break: 2027-03-26 => 2027-04-02
  - id: room
    says: A task's working days fit between its start and its end
    each: tasks
    must: days <= business_days(add_days(start, -1), end)
    fix: move its end, and whatever follows
    break: "| 25 | => | 35 |"
  - id: finish
    says: The stated finish is the end of the last task
    must: finish == max(tasks.end)
    fix: write {max(tasks.end)}
    break: "finish: 2027-04-16 => finish: 2027-04-09"
  - id: deadline
    says: The plan finishes by the deadline
    must: finish <= deadline
    fix: cut scope or move the deadline; do not shave the estimates
    break: "deadline: 2027-04-30 => deadline: 2027-04-14"
  - id: buffer
    severity: judgment
    says: The buffer is under a tenth of the duration. Does the sponsor know how little can go wrong?
    if: finish <= deadline and days(finish, deadline) < days(min(tasks.start), finish) / 10
    fix: have the sponsor accept the odds
    break: "deadline: 2027-04-30 => deadline: 2027-04-19"
