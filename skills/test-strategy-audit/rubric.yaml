name: test strategy
against: the faults that reached users in the last year. Look for one that none of these suites would have caught
fields: {merge budget: duration}
sections: [Test data, Exit criteria, Not tested|Out of scope]
tables:
  risks:
    section: Risks|Product risks
    columns: {ID: id, Risk: text, Rating: low|medium|high}
  suites:
    section: Suites|Test suites
    columns: {Suite: text, Level: text, Covers: refs risks, Automated: yes|no, Runs on: merge|nightly|release, Takes: duration, Flaky: optional percent}
rules:
  - id: covered
    says: Each medium or high risk has a suite
    each: risks
    if: rating != "low"
    must: id in suites.covers
    fix: add one at the lowest level that can show the fault
    break: "| low |\n => | low |\n| R4 | Leave is accrued twice | medium |\n"
  - id: two-levels
    says: A high risk is tested at two levels, one of them automated
    each: risks
    if: rating == "high"
    must: count(distinct(where(suites.covers, id).level)) >= 2 and any(where(suites.covers, id), automated == "yes")
    fix: add a level that would fail for another reason
    break: "| integration | R1, R2 | => | integration | R1 |"
  - id: wait
    says: The suites that block a merge fit its budget
    must: sum(filter(suites, runs_on == "merge").takes) <= merge_budget
    fix: speed one up, or run it nightly
    break: "| 7 min | => | 17 min |"
  - id: flaky
    severity: judgment
    says: A suite that blocks merges fails by chance in over 1% of runs. Is its red still believed?
    each: suites
    if: runs_on == "merge" and flaky > 0.01
    fix: quarantine the tests that cause it
    break: 0.4% => 4%
