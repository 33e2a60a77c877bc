name: data strategy
against: how those decisions are made today. Look for a value that the decider has not agreed, and for quality that was asserted and not sampled
sections: [Retired|Stop doing]
tables:
  sets:
    section: Data sets|Datasets
    columns: {ID: id, Owner: text, Quality: share, Quality needed: share, Refreshed: duration, Remedy: optional text, Fit by: date, Yearly cost: unsigned amount}
  decisions:
    section: Decisions|Use cases
    columns: {Decision: text, Made by: text, Needs: refs sets, Fresh within: duration, From: date, Yearly value: amount}
rules:
  - id: wanted
    says: Each data set is needed by a decision
    each: sets
    must: id in decisions.needs
    fix: leave it for another year
    break: "| Bookings, Vehicle status | => | Bookings |"
  - id: gap
    says: A set below the quality needed has a remedy
    each: sets
    if: quality < quality_needed
    must: has(remedy)
    fix: say what changes where it is entered
    break: "| 99% | => | 90% |"
  - id: ready
    says: A decision's data is fit before it starts, and refreshed often enough
    each: decisions
    must: from >= max(needs.fit_by) and max(needs.refreshed) <= fresh_within
    fix: start later, or speed the feed up
    break: 2027-07-01 => 2027-04-01
  - id: dear
    severity: judgment
    says: The data costs more than the decisions gain. What else is it for?
    if: sum(sets.yearly_cost) > sum(decisions.yearly_value)
    fix: have the finance director look at it
    break: 140,000 => 740,000
