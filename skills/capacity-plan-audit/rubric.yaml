name: capacity plan
against: last year's peaks and load tests. Look for a quota or a single writer that is not listed, and for events that the trend leaves out
fields: {as of: date, horizon months: 1..60}
sections: [Assumptions]
tables:
  resources:
    section: Resources
    columns: {ID: id, Unit: text, Peak: unsigned number, Monthly growth: percent, Projected: number, Limit: number, Safe share: share, Limit from: test|contract|estimate}
    let: {grown: peak * (1 + monthly_growth) ** horizon_months}
  orders:
    section: Orders|Actions
    min: 0
    columns: {Resource: ref resources, Adds: number, Order by: date, Lead time: duration, Needed by: date}
rules:
  - id: compound
    says: The projection is no less than the peak, compounded over the horizon
    each: resources
    must: projected >= grown * 0.99
    fix: project at least {round(grown, 0)}
    break: 1,616 => 1,440
  - id: enough
    says: With what is ordered, the projection stays within the safe share
    each: resources
    must: projected <= (limit + sum(where(orders.resource, id).adds)) * safe_share
    fix: raise the limit to {ceil(projected / safe_share)}
    break: "| 1,200 | => | 300 |"
  - id: lead
    says: An order is placed a lead time before it is needed
    each: orders
    must: days(order_by, needed_by) * 1440 >= lead_time
    fix: order sooner
    break: 10 weeks => 16 weeks
  - id: in-time
    says: New capacity arrives before the safe level is passed
    each: orders
    must: resource.peak * (1 + resource.monthly_growth) ** floor(months(as_of, needed_by)) <= (resource.limit + sum(filter(where(orders.resource, resource.id), needed_by < this.needed_by).adds)) * resource.safe_share
    fix: bring it forward
    break: 2027-07-01 => 2027-11-01
  - id: guessed
    severity: judgment
    says: Over half of a limit will be used that has never been tested. Is the limit real?
    each: resources
    if: limit_from == "estimate" and projected > limit / 2
    fix: run a load test
    break: "| 70% | test | => | 70% | estimate |"
