# What a task must be before it leaves draft. Package task gives the lists
# clauses, criteria, dependencies, cycles, tasks and misnamed.
name: task
program: task
against: the request that it came from. Look for a wish that no clause states, and a test that would pass today
given: [at docs/tasks/bill/TASK-BILL-004-refund.md, task_is TASK-BILL-001 done, task_is TASK-BILL-002 closed]
lists:
  edge_cases: {sections: [edge cases]}
  questions: {sections: [open questions]}
rules:
  - id: FM-001
    says: It has an id and a title
    check: {frontmatter: {keys: [id, title], required: true}}
    message: the frontmatter has no {key}
    fix: "add a line `{key}: …` between the two lines of ---"
    break: "title: Refund part of an invoice\n =>"
  - id: FM-002
    says: The title has at most 72 characters
    severity: warning
    check: {frontmatter: {keys: [title], max_length: 72}}
    message: the title is longer than 72 characters
    fix: shorten it, and move the detail into the description
    break: "part of an invoice => part of an invoice, in any amount up to what has not been refunded already"
  - id: FM-003
    says: The class is product or improvement
    check: {frontmatter: {keys: [class], one_of: [product, improvement]}}
    message: '"{value}" is not a class'
    fix: write product or improvement
    break: "class: product => class: feature"
  - id: FM-004
    says: The priority is p0 to p3
    severity: warning
    check: {frontmatter: {keys: [priority], match: "(?i)^(p[0-3]|(must|should|could|won'?t)([ _-]have)?)$"}}
    message: '"{value}" is not a priority'
    fix: write p0 (most urgent) to p3
    break: "p1 => urgent"
  - id: FM-005
    says: The file is named for the id
    severity: warning
    check: {count: {list: misnamed, max: 0}}
    message: the id is {id}, but the file is named {text}
    fix: rename the file, or correct the id
    break: "id: TASK-BILL-004 => id: TASK-BILL-005"
  - id: FM-006
    says: Each dependency is a task
    check: {reference: {from: {list: dependencies}, to: {list: tasks}}}
    message: it depends on {value}, which is no task here, so it could never start
    fix: correct depends_on; `steer task list` shows the ids
    break: "BILL-001 => BILL-099"
  - id: FM-007
    says: No dependency leads back to it
    check: {count: {list: cycles, max: 0}}
    message: "its dependencies lead back to it: {text}"
    fix: take one of these out of a depends_on
    break: "BILL-001 => BILL-004"
  - id: FM-008
    says: No dependency has been closed
    severity: warning
    check: {items: {list: dependencies, field: status, forbid: "^(closed|cannot_reproduce|duplicate)$"}}
    message: it depends on {text}, which is {value} and so will not become done
    fix: take {text} out of depends_on
    break: "BILL-001 => BILL-002"
  - id: FM-009
    says: A title with a # is in quotes
    severity: warning
    check: {lines: {forbid: '^title:\s+[^"''\s].* #\S+'}}
    message: "YAML reads the title only as far as its #"
    fix: put the title in double quotes
    break: "part of an invoice => invoice #7 in part"

  - id: SEC-001
    says: There is a normative clause
    check: {count: {list: clauses, min: 1}}
    message: the task has no normative clause
    fix: "under `## Requirements`, add a line such as `- Add MUST return the sum of its arguments.`"
    break: "- 1.1 A refund MUST return any amount up to what is left of the invoice.\n- 1.2 A refund that is sent twice with one key MUST be paid once. =>"
    also: [TRACE-003]
  - id: SEC-002
    says: There is an acceptance criterion
    check: {count: {list: criteria, min: 1}}
    message: the task has no acceptance criterion
    fix: "under `## Acceptance criteria`, add a line such as ``- [ ] 2 + 3 gives 5 - test: `TestAdd` ``"
    break: ["- [ ] AC 1 => <!--", "`TestRefundOnce` => -->"]
    also: [TRACE-004]
  - id: SEC-003
    says: There are at most five clauses
    severity: warning
    check: {count: {list: clauses, max: 5}}
    message: the task has {count} clauses; more than five are hard to review in one sitting
    fix: split it into smaller tasks
    break: "paid once. => paid once.\n- 1.3 It MAY mail.\n- 1.4 It MAY text.\n- 1.5 It MAY call.\n- 1.6 It MAY write."
  - id: SEC-004
    says: A bug says how to reproduce it
    severity: warning
    when: {frontmatter: {keys: [type], required: true, one_of: [bug]}}
    check: {section: {names: [reproduction, steps to reproduce, how to reproduce]}}
    message: the task is a bug, but does not say how to reproduce it
    fix: add a section `## Reproduction`
    break: "class: product => type: bug"
  - id: SEC-005
    says: No merge conflict is left
    check: {lines: {forbid: "^<<<<<<< "}}
    message: a merge conflict is not resolved
    fix: keep one side, and delete the markers
    break: "Refunds in another => <<<<<<< HEAD\nRefunds in another"

  - id: QA-001
    says: Each clause demands something
    check: {items: {list: clauses, required: true, match: '(?i)\b(must|shall|should|may|required)\b'}}
    message: clause {id} demands nothing
    fix: say what MUST, MUST NOT, SHOULD or MAY happen
    break: "MUST be paid => is paid"
  - id: QA-002
    says: A test can decide each clause
    check:
      items:
        list: clauses
        forbid: '(?i)\b(must|shall|should)\W+(be ((very|more|reasonably) )?(fast(er)?|quick|good|better|nice|clean|simple|easy( to use)?|robust|reliable|secure|scalable|efficient|performant|intuitive|user.friendly|maintainable|improved)|work( (well|properly|correctly|better|as expected))?|(look|feel) (good|nice|better|right))( enough)?(\W*$|,| and )'
        except: '\d'
    message: 'no test can decide clause {id}: "{value}"'
    fix: give an input and the result, or a number to meet
    break: "that is sent twice with one key MUST be paid once => MUST be fast"
  - id: QA-003
    says: No clause leaves its meaning to the implementer
    severity: warning
    check:
      items:
        list: clauses
        forbid: '(?i)\b(properly|appropriately|gracefully|seamlessly|reasonabl[ey]|as (needed|appropriate|necessary)|(if|where|when) possible|and so on|etc)\b'
    message: 'clause {id} leaves "{value}" to whoever implements it'
    fix: say what would be observed
    break: "paid once => handled gracefully"
  - id: QA-004
    says: Each clause is written
    check: {items: {list: clauses, forbid: &unfilled '^\W*(TODO|FIXME)(\W*$| -)|\b(TODO|FIXME):|\bTB[DC]\b|(?i:\bto be (authored|written)\b)|^<[^>]*>$|^(\.\.\.|…)$'}}
    message: clause {id} is not written yet
    fix: replace the placeholder with what MUST be true
    break: "paid once => paid TBD"
  - id: QA-005
    says: Each criterion is written
    check: {items: {list: criteria, field: words, forbid: *unfilled}}
    message: "{id} is not written yet"
    fix: replace the placeholder with an outcome, and the test that shows it
    break: "make one payment => make TBD"
  - id: QA-006
    says: Each edge case is written
    check: {items: {list: edge_cases, forbid: *unfilled}}
    message: an edge case is not written yet
    fix: write it, or delete the line
    break: "Two refunds race for the last 70.00. => TBD"
  - id: QA-007
    says: No two clauses share a number
    check: {unique: {list: clauses, field: id}}
    message: the number {id} is already that of the clause on line {first}
    fix: give each clause its own number
    break: ["- 1.2 => - 1.1", "#1.2 => #1.1"]
  - id: QA-008
    says: No two criteria share a number
    check: {unique: {list: criteria, field: id}}
    message: "{id} is already the criterion on line {first}"
    fix: give each criterion its own number
    break: "AC 2 => AC 1"
  - id: QA-009
    says: No question is open
    severity: warning
    check: {items: {list: questions, forbid: '^\[ \]'}}
    message: "a question is still open: {text}"
    fix: answer it, or the agent will guess
    break: "[x] => [ ]"

  - id: TRACE-001
    says: A criterion traces to each binding clause
    when: {count: {list: criteria, field: traces, min: 1}}
    check: {reference: {from: {list: clauses, field: binding}, to: {list: criteria, field: traces}}}
    message: no criterion traces to clause {id}
    fix: "add `(traces_to: #{id})` to the criterion that shows it, or write one"
    break: "#1.2 => #1.1"
  - id: TRACE-002
    says: Each criterion names a test or a manual check
    check: {items: {list: criteria, field: proof, required: true}}
    message: "{id} names no test and no manual check"
    fix: "end it with ``- test: `TestName` `` or `- verify: what a person checks`"
    break: " - test: `TestRefundOnce` =>"
  - id: TRACE-003
    says: Each trace leads to a clause
    check: {reference: {from: {list: criteria, field: traces}, to: {list: clauses, field: id}}}
    message: "{id} traces to clause {value}, which does not exist"
    fix: cite a clause by its number
    break: "#1.2 => #1.2, #1.9"
  - id: TRACE-004
    says: With several clauses, criteria say which they show
    severity: warning
    when: {count: {list: criteria, field: traces, max: 0}}
    check: {count: {list: clauses, max: 1}}
    message: no criterion says which clause it shows, so nothing tells whether all {count} are covered
    fix: "add `(traces_to: #{id})` and the like to the criteria"
    break: [" (traces_to: #1.1) =>", " (traces_to: #1.2) =>"]
  - id: TRACE-005
    says: Not every check is manual
    severity: warning
    when: {count: {list: criteria, field: manual, min: 1}}
    check: {count: {list: criteria, field: tests, min: 1}}
    message: every check is manual, so the final gate will have no test to show
    fix: name a test for what a machine can check
    break: ["test: `TestPartialRefund` => verify: read the balance", "test: `TestRefundOnce` => verify: read the statement"]

  - id: HUMAN-001
    says: A value is marked UNREVIEWED. Is it right?
    severity: judgment
    check: {lines: {forbid: '^\s*# UNREVIEWED\b'}}
    message: a value is marked UNREVIEWED, for a person to confirm
    fix: have a person check the value, and delete the mark
    break: "class: product => # UNREVIEWED\nclass: product"
  - id: HUMAN-002
    says: It is marked as high-risk AI. Are its risks covered?
    severity: judgment
    check: {frontmatter: {keys: [eu_ai_act_risk_class], forbid: '(?i)^high$'}}
    message: the task is marked as high-risk AI, and no rule can tell whether its risks are covered
    fix: "an approver reads it, and runs `steer task set ID ready_to_implement --reason R`"
    break: "class: product => eu_ai_act_risk_class: high"
