name: software design document
against: the code that it names. Look for a straw alternative, and for a dependency whose failure is not considered
fields: {latency budget ms: optional number, reversible: yes|no}
sections: [Context|Background, Rollout|Migration]
tables:
  components:
    section: Components|Design
    columns: {ID: id, Responsibility: text, Path: text, State: new|changed|unchanged, Calls: optional refs components, Latency ms: optional number}
  alternatives:
    section: Alternatives|Alternatives considered
    min: 2
    columns: {Option: text, Outcome: chosen|rejected, Cost: text}
  failures:
    section: Failure modes
    columns: {Component: ref components, Failure: text, Response: text}
given: [exists web/checkout.go]
rules:
  - id: real
    says: A component that is not new is in the repository
    each: components
    if: state != "new"
    must: exists(path)
    fix: correct the path, or mark it new
    break: web/checkout.go => web/basket.go
  - id: acyclic
    says: Components do not call one another in a circle
    each: components
    must: not cyclic(calls)
    fix: turn one call round, or merge them
    break: "| new | - | 5 | => | new | quoter | 5 |"
  - id: budget
    says: The components' latencies fit the budget
    if: has(latency_budget_ms)
    must: sum(components, latency_ms ?? 0) <= latency_budget_ms
    fix: take work off the request's path, or renegotiate the budget
    break: "| quoter | 60 | => | quoter | 110 |"
  - id: decided
    says: Exactly one alternative is chosen
    must: count(alternatives, outcome == "chosen") == 1
    fix: choose, and say what the choice costs
    break: "| rejected | => | chosen |"
  - id: fails
    says: Each new component has a failure mode
    each: components
    if: state == "new"
    must: id in failures.component
    fix: say what happens when it is slow, absent or wrong
    break: "| tariffs | The nightly => | quoter | The nightly"
  - id: one-way
    severity: judgment
    says: The design cannot be undone. Has someone outside the team tried to break it?
    if: reversible == "no"
    fix: have the owners of its callers review it
    break: "reversible: yes => reversible: no"
