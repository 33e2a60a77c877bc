name: bias audit
against: the decision log. Look for labels that record past prejudice, and for crossed groups that were not examined
fields: {builder: text, auditor: text, people: number, group unknown: unsigned number, tolerated gap: percent, conclusion: no disparity|disparity|inconclusive}
sections: [Harm, Response|Mitigation]
tables:
  groups:
    section: Groups|Results
    min: 2
    columns: {Group: id, Assessed: unsigned number, Selected: unsigned number, Impact ratio: number, Qualified: unsigned number, Missed: unsigned number, Miss rate: optional share}
    let: {share: selected / assessed}
let: {top: max(groups.share)}
rules:
  - id: figures
    says: The impact ratio is a group's selection rate over the highest, and the miss rate is the missed over the qualified
    each: groups
    must: selected <= assessed and about(impact_ratio, share / top, 1) and (qualified == 0 or about(miss_rate, missed / qualified))
    fix: write {round(share / top, 2)} and {percent(missed / qualified)}
    break: "0.70 => 0.82"
  - id: everyone
    says: The groups and the unknown add up to everyone assessed
    must: sum(groups.assessed) + group_unknown == people
    fix: "{people - sum(groups.assessed) - group_unknown} people are missing"
    break: 10,400 => 11,400
  - id: supported
    says: No disparity is found only with every ratio at four fifths, and miss rates within the tolerated gap
    if: conclusion == "no disparity"
    must: min(groups.share) >= 0.8 * top and max(groups.miss_rate) - min(groups.miss_rate) <= tolerated_gap
    fix: report the disparity
    break: "conclusion: disparity => conclusion: no disparity"
  - id: independent
    says: The builder is not the auditor
    must: builder != auditor
    fix: find someone with no stake in it
    break: Model risk team => Credit modelling team
  - id: small
    severity: judgment
    says: A group has under 30 qualified people. Can anything be said of it?
    each: groups
    if: qualified < 30
    fix: have a statistician give an interval
    break: "| 150 | 24 | => | 25 | 4 |"
