name: operating model
against: how three recent decisions were really made. Look for informal vetoes, and for budgets that still follow the old lines
fields: {headcount: number}
sections: [Principles|Design principles, Weakness|Trade-offs]
tables:
  units:
    section: Units
    min: 2
    columns: {ID|Unit: id, Reports to: optional ref units, People: number, Managers: number}
  capabilities:
    section: Capabilities
    columns: {Capability: text, Home: ref units}
  decisions:
    section: Decisions|Decision rights
    columns: {Decision: id, Decides: ref units, Consulted: optional refs units, Veto: optional refs units}
rules:
  - id: tree
    says: The units report up to one top, with no circle
    must: count(units, not has(reports_to)) == 1 and none(units, cyclic(reports_to))
    fix: give each unit but one a parent
    break: "| Finance | Executive | 12 => | Finance | - | 12"
  - id: one-home
    says: A capability has one owner
    each: capabilities
    must: count(where(capabilities.capability, capability)) == 1
    fix: give it to one, and make the other its customer
    break: "| Billing | => | Teaching |"
  - id: people
    says: The units' people add up to the headcount
    must: sum(units.people) == headcount
    fix: they come to {sum(units.people)}
    break: "| 108 | => | 118 |"
  - id: vetoes
    says: A decision has at most one veto, and it is not the decider's
    each: decisions
    if: has(veto)
    must: count(veto) == 1 and decides.id not in veto.id
    fix: turn the others into consultation
    break: "| Cities | Finance |\n\n => | Cities | Finance, Curriculum |\n\n"
  - id: span
    severity: judgment
    says: Managers here have under three or over fifteen people each. Is that meant?
    each: units
    if: people - managers < 3 * managers or people - managers > 15 * managers
    fix: add or remove a layer
    break: "| 15 | 2 | => | 15 | 5 |"
