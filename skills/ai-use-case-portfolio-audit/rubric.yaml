name: portfolio of AI uses
against: the trials' samples. Look for cases picked by the sponsor, and for a risk class chosen to avoid the paperwork
fields: {as of: date}
tables:
  uses:
    section: Uses|Use cases
    columns:
      Use: id
      Volume: unsigned number
      Saving: number
      Running: unsigned number
      Escaped errors: share
      Error cost: unsigned number
      Net value: amount
      Sample: unsigned number
      Risk: low|limited|high
      Oversight: unchecked|sampled|every case
      Stage: idea|pilot|production|stopped
      Decide by: optional date
    let: {net: volume * (saving - running - escaped_errors * error_cost)}
rules:
  - id: net
    says: Net value is volume times the saving, less running costs and the errors that escape
    each: uses
    must: about(net_value, net)
    fix: write {net}
    break: 120,000 => 168,000
  - id: earned
    says: A use in production is worth something, on a sample in which its error rate would show three times
    each: uses
    if: stage == "production"
    must: net_value > 0 and sample * escaped_errors >= 3
    fix: test on more cases, and claim no lower a rate than they can show
    break: "| 800 | => | 50 |"
  - id: pilot
    says: A pilot has a day of decision that has not passed
    each: uses
    if: stage == "pilot"
    must: decide_by >= as_of
    fix: promote it or end it
    break: 2027-05-31 => 2026-11-30
  - id: overseen
    says: A high-risk use that is running has a person on every case
    each: uses
    if: risk == "high" and stage in ["pilot", "production"]
    must: oversight == "every case"
    fix: add the review, and its cost
    break: "| low | sampled | => | high | sampled |"
    also: [high]
  - id: high
    severity: judgment
    says: A high-risk use is running. Has it had a legal and an ethical review?
    each: uses
    if: risk == "high" and stage in ["pilot", "production"]
    fix: get both before it touches real people
    break: "| limited | => | high |"
