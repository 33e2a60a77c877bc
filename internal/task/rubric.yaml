# What a task must be before it leaves draft. Package task gives the lists
# clauses, criteria, dependencies, cycles, tasks and misnamed.
name: task
lists:
  edge_cases: {sections: [edge cases]}
  questions: {sections: [open questions]}
rules:
  - id: FM-001
    severity: error
    check: {frontmatter: {keys: [id, title], required: true}}
    message: the frontmatter has no {key}
    fix: "add a line `{key}: …` between the two lines of ---"
  - id: FM-002
    severity: warning
    check: {frontmatter: {keys: [title], max_length: 72}}
    message: the title is longer than 72 characters
    fix: shorten it, and move the detail into the description
  - id: FM-003
    severity: error
    check: {frontmatter: {keys: [class], one_of: [product, improvement]}}
    message: '"{value}" is not a class'
    fix: write product or improvement
  - id: FM-004
    severity: warning
    check: {frontmatter: {keys: [priority], match: "(?i)^(p[0-3]|(must|should|could|won'?t)([ _-]have)?)$"}}
    message: '"{value}" is not a priority'
    fix: write p0 (most urgent) to p3
  - id: FM-005
    severity: warning
    check: {count: {list: misnamed, max: 0}}
    message: the id is {id}, but the file is named {text}
    fix: rename the file, or correct the id
  - id: FM-006
    severity: error
    check: {reference: {from: {list: dependencies}, to: {list: tasks}}}
    message: it depends on {value}, which is no task here, so it could never start
    fix: correct depends_on; `steer task list` shows the ids
  - id: FM-007
    severity: error
    check: {count: {list: cycles, max: 0}}
    message: "its dependencies lead back to it: {text}"
    fix: take one of these out of a depends_on
  - id: FM-008
    severity: warning
    check: {items: {list: dependencies, field: status, forbid: "^(closed|cannot_reproduce|duplicate)$"}}
    message: it depends on {text}, which is {value} and so will not become done
    fix: take {text} out of depends_on
  - id: FM-009
    severity: warning
    check: {lines: {forbid: '^title:\s+[^"''\s].* #\S+'}}
    message: "YAML reads the title only as far as its #"
    fix: put the title in double quotes

  - id: SEC-001
    severity: error
    check: {count: {list: clauses, min: 1}}
    message: the task has no normative clause
    fix: "under `## Requirements`, add a line such as `- Add MUST return the sum of its arguments.`"
  - id: SEC-002
    severity: error
    check: {count: {list: criteria, min: 1}}
    message: the task has no acceptance criterion
    fix: "under `## Acceptance criteria`, add a line such as ``- [ ] 2 + 3 gives 5 - test: `TestAdd` ``"
  - id: SEC-003
    severity: warning
    check: {count: {list: clauses, max: 5}}
    message: the task has {count} clauses; more than five are hard to review in one sitting
    fix: split it into smaller tasks
  - id: SEC-004
    severity: warning
    when: {frontmatter: {keys: [type], required: true, one_of: [bug]}}
    check: {section: {names: [reproduction, steps to reproduce, how to reproduce]}}
    message: the task is a bug, but does not say how to reproduce it
    fix: add a section `## Reproduction`
  - id: SEC-005
    severity: error
    check: {lines: {forbid: "^<<<<<<< "}}
    message: a merge conflict is not resolved
    fix: keep one side, and delete the markers

  - id: QA-001
    severity: error
    check: {items: {list: clauses, required: true, match: '(?i)\b(must|shall|should|may|required)\b'}}
    message: clause {id} demands nothing
    fix: say what MUST, MUST NOT, SHOULD or MAY happen
  - id: QA-002
    severity: error
    check:
      items:
        list: clauses
        forbid: '(?i)\b(must|shall|should)\W+(be ((very|more|reasonably) )?(fast(er)?|quick|good|better|nice|clean|simple|easy( to use)?|robust|reliable|secure|scalable|efficient|performant|intuitive|user.friendly|maintainable|improved)|work( (well|properly|correctly|better|as expected))?|(look|feel) (good|nice|better|right))( enough)?(\W*$|,| and )'
        except: '\d'
    message: 'no test can decide clause {id}: "{value}"'
    fix: give an input and the result, or a number to meet
  - id: QA-003
    severity: warning
    check:
      items:
        list: clauses
        forbid: '(?i)\b(properly|appropriately|gracefully|seamlessly|reasonabl[ey]|as (needed|appropriate|necessary)|(if|where|when) possible|and so on|etc)\b'
    message: 'clause {id} leaves "{value}" to whoever implements it'
    fix: say what would be observed
  - id: QA-004
    severity: error
    check: {items: {list: clauses, forbid: &unfilled '^\W*(TODO|FIXME)(\W*$| -)|\b(TODO|FIXME):|\bTB[DC]\b|(?i:\bto be (authored|written)\b)|^<[^>]*>$|^(\.\.\.|…)$'}}
    message: clause {id} is not written yet
    fix: replace the placeholder with what MUST be true
  - id: QA-005
    severity: error
    check: {items: {list: criteria, field: words, forbid: *unfilled}}
    message: "{id} is not written yet"
    fix: replace the placeholder with an outcome, and the test that shows it
  - id: QA-006
    severity: error
    check: {items: {list: edge_cases, forbid: *unfilled}}
    message: an edge case is not written yet
    fix: write it, or delete the line
  - id: QA-007
    severity: error
    check: {unique: {list: clauses, field: id}}
    message: the number {id} is already that of the clause on line {first}
    fix: give each clause its own number
  - id: QA-008
    severity: error
    check: {unique: {list: criteria, field: id}}
    message: "{id} is already the criterion on line {first}"
    fix: give each criterion its own number
  - id: QA-009
    severity: warning
    check: {items: {list: questions, forbid: '^\[ \]'}}
    message: "a question is still open: {text}"
    fix: answer it, or the agent will guess

  - id: TRACE-001
    severity: error
    when: {count: {list: criteria, field: traces, min: 1}}
    check: {reference: {from: {list: clauses, field: binding}, to: {list: criteria, field: traces}}}
    message: no criterion traces to clause {id}
    fix: "add `(traces_to: #{id})` to the criterion that shows it, or write one"
  - id: TRACE-002
    severity: error
    check: {items: {list: criteria, field: proof, required: true}}
    message: "{id} names no test and no manual check"
    fix: "end it with ``- test: `TestName` `` or `- verify: what a person checks`"
  - id: TRACE-003
    severity: error
    check: {reference: {from: {list: criteria, field: traces}, to: {list: clauses, field: id}}}
    message: "{id} traces to clause {value}, which does not exist"
    fix: cite a clause by its number
  - id: TRACE-004
    severity: warning
    when: {count: {list: criteria, field: traces, max: 0}}
    check: {count: {list: clauses, max: 1}}
    message: no criterion says which clause it shows, so nothing tells whether all {count} are covered
    fix: "add `(traces_to: #{id})` and the like to the criteria"
  - id: TRACE-005
    severity: warning
    when: {count: {list: criteria, field: manual, min: 1}}
    check: {count: {list: criteria, field: tests, min: 1}}
    message: every check is manual, so the final gate will have no test to show
    fix: name a test for what a machine can check

  - id: HUMAN-001
    severity: judgment
    check: {lines: {forbid: '^\s*# UNREVIEWED\b'}}
    message: a value is marked UNREVIEWED, for a person to confirm
    fix: have a person check the value, and delete the mark
  - id: HUMAN-002
    severity: judgment
    check: {frontmatter: {keys: [eu_ai_act_risk_class], forbid: '(?i)^high$'}}
    message: the task is marked as high-risk AI, and no rule can tell whether its risks are covered
    fix: "an approver reads it, and runs `steer task set ID ready_to_implement --reason R`"
