name: churn analysis
against: the billing data and the interview notes. Look for new customers in the base, and for losses classed as unavoidable too readily
tables:
  segments:
    section: Segments|Retention
    columns: {Segment: id, Opening: amount, Cancelled: amount, Downgraded: amount, Expanded: unsigned amount, Gross: percent, Net: percent}
    let: {lost: abs(cancelled) + abs(downgraded)}
  causes:
    section: Causes|Reasons
    min: 0
    columns: {Cause: text, Kind: avoidable|unavoidable|unknown, Revenue: unsigned amount, Evidence: text, Response: optional text}
let: {biggest: 'max(filter(causes, kind == "avoidable").revenue)'}
rules:
  - id: retention
    says: Gross retention takes off cancellations and downgrades, and net retention adds expansion
    each: segments
    must: about(gross, 1 - lost / opening) and about(net, 1 - (lost - expanded) / opening)
    fix: write {percent(1 - lost / opening)} and {percent(1 - (lost - expanded) / opening)}
    break: 76% => 78%
  - id: accounted
    says: The causes add up to the revenue lost
    must: sum(causes.revenue) == sum(segments.lost)
    fix: put the other {sum(segments.lost) - sum(causes.revenue)} under unknown
    break: "| 35,000 | => | 5,000 |"
  - id: answered
    says: The largest avoidable cause has a response
    each: causes
    if: kind == "avoidable" and revenue == biggest
    must: has(response)
    fix: start there
    break: We import it for half of new salons, and compare => -
  - id: blind
    severity: judgment
    says: Over a quarter of the loss has no known cause. Can the conclusions stand?
    if: sum(filter(causes, kind == "unknown").revenue) > sum(causes.revenue) / 4
    fix: interview more of those who left
    break: "| unavoidable | => | unknown |"
