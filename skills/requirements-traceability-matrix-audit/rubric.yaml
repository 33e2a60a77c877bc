name: traceability matrix
against: the requirements' baseline and the tests' source. Look for requirements left out, and for tests that assert something else
fields: {baseline: text, verified: percent}
sections: [Gaps]
tables:
  links:
    section: Matrix|Traceability
    columns: {ID: id, Requirement: text, Critical: yes|no, State: verified|built|open|deferred, Code: optional list, Tests: optional list, Decision: optional text}
let: {share: 'count(links, state == "verified") / count(links, state != "deferred")'}
given: [exists dose/limit.go, exists dose/units.go, exists dose/history.go, passed TestRefusesAboveMaximum, passed TestAcceptsMaximum, passed TestPounds]
rules:
  - id: code
    says: What is built or verified names code that exists
    each: links
    if: state in ["built", "verified"]
    must: has(code) and exists(code)
    fix: correct the path, or mark it open
    break: dose/units.go => dose/weight.go
  - id: proof
    says: What is verified names tests that passed on this tree
    each: links
    if: state == "verified"
    must: has(tests) and passed(tests)
    fix: run `steer check`, or mark it built
    break: TestPounds => TestStones
  - id: deferral
    says: What is deferred cites the decision
    each: links
    if: state == "deferred"
    must: has(decision)
    fix: cite it, or mark it open
    break: Change request 17 => -
  - id: share
    says: The share verified is that of the rows in scope
    must: about(verified, share)
    fix: write {percent(share)}
    break: 66.7% => 100%
  - id: critical
    severity: judgment
    says: A critical requirement is not verified. May this be released?
    each: links
    if: critical == "yes" and state != "verified"
    fix: take it to whoever signs the release
    break: "| no | built | => | yes | built |"
