name: edge-case matrix
against: the change's inputs. Pick one, and look for a value of it that no row mentions
given: [passed TestRefundZero, passed TestPartialRefund, passed TestRefundOnce, passed TestRefundRace, passed TestRefundPending]
tables:
  cases:
    section: Edge cases|Matrix
    columns: {Case: id, Kind: &kinds empty|boundary|malformed|repeated|concurrent|failure, Harm: low|high, Expected: text, Tests: optional list}
  dropped:
    section: Ruled out
    min: 0
    columns: {Kind: *kinds, Reason: text}
rules:
  - id: six-kinds
    says: Each of the six kinds has a case or is ruled out, and none is both
    must: count(distinct(cases.kind)) + count(distinct(dropped.kind)) == 6 and none(dropped, kind in cases.kind)
    fix: go through empty, boundary, malformed, repeated, concurrent and failure
    break: "| concurrent | => | repeated |"
  - id: observable
    says: An expected outcome is something that a test could assert
    each: cases
    must: not (expected matches `^(it )?(is |should be |should )?(ok|fine|works?|handled?|no crash|errors?|fails?)\W*$|\b(gracefully|properly|appropriately|as expected)\b`)
    fix: say what the caller sees, and what state is left
    break: Refused with ErrKey => Handled gracefully
  - id: harm-tested
    says: A case of high harm names a test
    each: cases
    if: harm == "high"
    must: has(tests)
    fix: write the test
    break: TestRefundRace => -
  - id: really-passed
    says: Each named test passed in steer's check
    each: cases
    if: has(tests)
    must: passed(tests)
    fix: make it pass, or correct its name
    break: TestRefundZero => TestRefundNothing
  - id: mostly-dropped
    severity: judgment
    says: Three or more kinds are ruled out. Is the change really that simple?
    if: count(dropped) >= 3
    fix: have a reviewer try one input of each kind
    break: ["| concurrent | => | boundary |", "| repeated | => | boundary |", "own tests | => own tests |\n| repeated | Callers never retry |\n| concurrent | There is one clerk |"]
