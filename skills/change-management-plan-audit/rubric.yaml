name: change plan
against: what the people affected say. Look for a loss that is played down, and for incentives that still favour the old way
fields: {go live: date, old way ends: date}
sections: [Adoption|Measures]
tables:
  groups:
    section: Groups|Stakeholders
    columns: {ID: id, Group: text, Loses: text, Impact: low|medium|high, Stance: opposed|neutral|supportive}
  activities:
    section: Activities
    columns: {Activity: text, Kind: tell|involve|train|reinforce, For: refs groups, When: date, Led by: text}
rules:
  - id: told
    says: Each group is told before the change starts
    each: groups
    must: any(where(activities.for, id), kind == "tell" and when < go_live)
    fix: have their own manager tell them
    break: "| G1, G2, G3 | => | G1, G2 |"
  - id: trained
    says: A hard-hit group is trained in the month before the start
    each: groups
    if: impact == "high"
    must: any(where(activities.for, id), kind == "train" and when <= go_live and days(when, go_live) <= 31)
    fix: train, or refresh, after {add_days(go_live, -31)}
    break: 2027-04-20 => 2027-03-20
  - id: reinforced
    says: A hard-hit group has support after the start
    each: groups
    if: impact == "high"
    must: any(where(activities.for, id), kind == "reinforce" and when >= go_live)
    fix: plan help for the weeks of the dip
    break: "| reinforce | G1, G2 | => | reinforce | G1 |"
  - id: overlap
    says: The old way does not end before the new one starts
    must: old_way_ends >= go_live
    fix: correct either date
    break: 2027-06-14 => 2027-04-30
  - id: opposed
    severity: judgment
    says: A hard-hit group is opposed, and has no part in the design. Are they right?
    each: groups
    if: impact == "high" and stance == "opposed" and none(where(activities.for, id), kind == "involve")
    fix: have the sponsor hear them
    break: "| high | neutral | => | high | opposed |"
