name: mock contract
against: the provider's own specification. Look for a reply that the fake gives and the provider never would
given: [exists bill/cardfake/server.go, passed TestContractRefund, passed TestContractTooLarge, passed TestContractTimeout, passed TestContractLookup, passed TestContractUnknown]
fields: {provider: text, fake: text, written: date, last run against real: optional date, compare again by: date}
tables:
  calls:
    section: Interactions
    columns: {Operation: text, Given: text, Outcome: success|refusal|silence, Reply: text, Source: recorded|specified|assumed, Test: text}
rules:
  - id: both-ways
    says: Each operation has a success, and a refusal or silence
    each: calls
    must: any(where(calls.operation, operation), outcome == "success") and any(where(calls.operation, operation), outcome != "success")
    fix: add the missing side of {operation}
    break: "unknown id | refusal => unknown id | success"
  - id: exercised
    says: The fake exists, and each interaction's test passed in steer's check
    each: calls
    must: exists(fake) and passed(test)
    fix: write it, or correct the name
    break: TestContractTimeout => TestContractHang
  - id: recorded-when
    says: A recorded reply implies a run against the real service, before this was written
    if: any(calls, source == "recorded")
    must: last_run_against_real <= written
    fix: give its date, or mark the replies as specified
    break: "real: 2027-02-01 => real: n/a"
  - id: expires
    says: It is compared with the provider again within six months
    must: compare_again_by > written and compare_again_by <= add_months(written, 6)
    fix: set a date up to {add_months(written, 6)}
    break: 2027-05-01 => 2028-05-01
  - id: assumed
    severity: judgment
    says: A reply is assumed. What happens in production if the guess is wrong?
    each: calls
    if: source == "assumed"
    fix: ask the provider, or have the approver accept the risk
    break: "404 | specified => 404 | assumed"
