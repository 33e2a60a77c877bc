name: brand strategy
against: the survey and rivals' advertising. Look for a position that a rival could sign, and for proof that customers never meet
sections: [Position|Positioning, Voice|Tone of voice]
tables:
  qualities:
    section: Qualities|Attributes
    min: 3
    columns: {Quality: id, Matters: share, Us: share, Rival: share, Role: own|match|concede, Proof: optional text}
  assets:
    section: Assets|Distinctive assets
    min: 0
    columns: {Asset: text, Fame: share, Uniqueness: share, Plan: keep|build|retire}
let: {middle: median(qualities.matters)}
rules:
  - id: few
    says: The brand sets out to own one or two qualities, and concedes at least one
    must: count(qualities, role == "own") in [1, 2] and any(qualities, role == "concede")
    fix: choose
    break: "| concede | => | match |"
  - id: matters
    says: A quality to own matters to buyers at least as much as the middle one
    each: qualities
    if: role == "own"
    must: matters >= middle
    fix: own something that they choose by
    break: 81% => 21%
  - id: proof
    says: A quality to own has its proof
    each: qualities
    if: role == "own"
    must: has(proof)
    fix: name what a customer would see
    break: A fixed price after a video survey, or we pay the difference => -
  - id: uphill
    severity: judgment
    says: A rival is better known for what you mean to own. Will your advertising be credited to them?
    each: qualities
    if: role == "own" and rival > us
    fix: test it without the name
    break: "| 58% | 41% | => | 38% | 61% |"
  - id: heirloom
    severity: judgment
    says: An asset that most buyers link to you alone is to be retired. What is gained?
    each: assets
    if: plan == "retire" and fame >= 0.5 and uniqueness >= 0.5
    fix: have the chief executive decide
    break: "| keep | => | retire |"
