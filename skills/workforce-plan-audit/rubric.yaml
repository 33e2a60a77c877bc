name: workforce plan
against: last year's leavers and filled vacancies. Look for productivity that is assumed to rise by itself, and for ramp-up left out
fields: {hiring capacity: number, yearly cost limit: amount}
sections: [Triggers|Phasing]
tables:
  roles:
    section: Roles|Headcount
    columns: {Role: id, Workload: number, Each handles: number, Opening: number, Attrition: percent, Leavers: unsigned number, Transfers: number, Hires: unsigned number, Closing: number, Loaded cost: unsigned amount}
rules:
  - id: bridge
    says: Closing is opening less leavers, with transfers and hires, and transfers net to nothing
    must: all(roles, closing == opening - leavers + transfers + hires) and sum(roles.transfers) == 0
    fix: correct the hires or the transfers
    break: "| -2 | 18 | => | 0 | 16 |"
  - id: leavers
    says: The leavers are at least what the attrition predicts
    each: roles
    must: leavers >= floor(opening * attrition)
    fix: plan for {floor(opening * attrition)}
    break: "| 20% | => | 30% |"
  - id: demand
    says: The closing headcount can carry the workload
    each: roles
    must: closing * each_handles >= workload
    fix: it needs {ceil(workload / each_handles)}
    break: 36,000 => 46,000
  - id: feasible
    says: The hires are within recruiting's capacity, and a full year's cost within the limit
    must: sum(roles.hires) <= hiring_capacity and sum(roles, closing * loaded_cost) <= yearly_cost_limit
    fix: the plan has {sum(roles.hires)} hires and costs {sum(roles, closing * loaded_cost)}
    break: "capacity: 24 => capacity: 15"
  - id: swamped
    severity: judgment
    says: Over half of this team will be new. Who trains them?
    each: roles
    if: opening >= 5 and hires > closing / 2
    fix: have its manager confirm the pace
    break: "| 7 | 30% | 2 | 0 | 3 | => | 7 | 30% | 4 | 0 | 5 |"
