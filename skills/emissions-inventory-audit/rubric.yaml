name: emissions inventory
against: the bills and the published factors. Look for missing months or sites, and for a large scope 3 category that is excluded
fields: {consolidation: operational control|financial control|equity share, scope 1: number, scope 2 location: number, scope 2 market: optional number, scope 3: optional number}
sections: [Exclusions]
tables:
  lines:
    section: Lines|Sources|Inventory
    columns: {Source: text, Scope: 1|2 location|2 market|3, Activity: number, Unit: text, Factor kg: number, Per: text, Tonnes: number, Data: metered|invoiced|estimated|spend}
rules:
  - id: product
    says: Tonnes are activity times the factor in kilograms, over 1,000
    each: lines
    must: about(tonnes, activity * factor_kg / 1000)
    fix: write {activity * factor_kg / 1000}
    break: "| 18 | => | 180 |"
  - id: units
    says: The factor is for the unit of the activity
    each: lines
    must: unit == per
    fix: convert the activity to {per}
    break: "| 0.18 | kWh | => | 0.18 | therm |"
  - id: totals
    says: Each scope's total is the sum of its lines, with the two methods of scope 2 kept apart
    must: >-
      about(scope_1, sum(filter(lines, scope == "1").tonnes)) and about(scope_2_location, sum(filter(lines, scope == "2 location").tonnes))
      and about(scope_2_market ?? 0, sum(filter(lines, scope == "2 market").tonnes)) and about(scope_3 ?? 0, sum(filter(lines, scope == "3").tonnes))
    fix: add each scope up again
    break: "scope 1: 486.0 => scope 1: 450.0"
  - id: gross
    says: No line is negative, since offsets are not netted (GHG Protocol)
    each: lines
    must: tonnes >= 0
    fix: report it outside the scopes
    break: ["| 18 | => | -18 |", "| 36.0 | => | -36.0 |", "scope 1: 486.0 => scope 1: 414.0"]
  - id: soft
    severity: judgment
    says: Over half of the tonnes rest on estimates or on money spent. Can a change from last year be believed?
    if: sum(filter(lines, data in ["estimated", "spend"]).tonnes) > sum(filter(lines, scope != "2 market").tonnes) / 2
    fix: have a verifier state the uncertainty
    break: "| 1,260.0 | invoiced | => | 1,260.0 | spend |"
