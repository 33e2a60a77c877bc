name: customer view
against: samples from each source. Look for shared or made-up identifiers, and for data used beyond the purpose that it was given for
fields: {merge precision: percent}
sections: [Uses|Use cases]
tables:
  sources:
    section: Sources
    min: 2
    columns: {Source: id, Key: text, Refreshed every: duration}
  matching:
    section: Match rules|Matching
    columns: {Rule: text, Pairs checked: number, Right: number, Precision: share, Action: merge|review|ignore}
  attributes:
    section: Attributes
    columns: {Attribute: id, Kind: ordinary|consent|sensitive, Wins: ref sources, Conflict: source|latest|most restrictive, Needed within: duration}
rules:
  - id: precision
    says: Precision is the right pairs over those checked, and a rule merges by itself only at the precision required
    each: matching
    must: about(precision, right / pairs_checked) and (action != "merge" or right / pairs_checked >= merge_precision)
    fix: it is {percent(right / pairs_checked)}; send its matches for review
    break: "| review | => | merge |"
  - id: fresh
    says: An attribute's source is refreshed as often as the attribute is needed
    each: attributes
    must: wins.refreshed_every <= needed_within
    fix: speed the feed up, or promise less
    break: "| 1 day | => | 10 min |"
  - id: consent
    says: Where consents conflict, the most restrictive holds
    each: attributes
    if: kind == "consent"
    must: conflict == "most restrictive"
    fix: never let a later import undo a refusal
    break: "| most restrictive | => | latest |"
  - id: sensitive
    severity: judgment
    says: A sensitive attribute is joined in. Who will see it who could not before?
    each: attributes
    if: kind == "sensitive"
    fix: have the privacy lead assess it
    break: "shop | ordinary | => shop | sensitive |"
