name: decision log
against: its own history in git. Look for an old entry that was reworded, and for reasons that could never turn false
tables:
  decisions:
    section: Decisions|Log
    columns:
      ID: id
      Date: date
      Decision: text
      Instead of|Alternatives: text
      Because|Rationale: text
      Decider: text
      Reversible: yes|no
      Status: proposed|in force|replaced
      Replaces|Supersedes: optional ref decisions
      Look again: optional date
rules:
  - id: appended
    says: Entries stand in the order of their dates
    each: decisions
    must: date >= prev.date
    fix: append; do not insert
    break: 2026-08-17 => 2026-02-17
  - id: successor
    says: An entry is marked replaced when, and only when, exactly one adopted entry replaces it
    each: decisions
    must: 'count(where(decisions.replaces, id), status != "proposed") == (status == "replaced" ? 1 : 0)'
    fix: correct its status, or the entry that replaces it
    break: "| yes | replaced | => | yes | in force |"
  - id: later
    says: An entry replaces only one that came before it
    each: decisions
    if: has(replaces)
    must: replaces.date <= date and not cyclic(replaces)
    fix: turn the link round
    break: ["| replaced | - | => | replaced | D3 |", "| in force | D1 | => | replaced | D1 |"]
  - id: one-way
    says: A decision in force that cannot be undone has a later date to look again
    each: decisions
    if: reversible == "no" and status == "in force"
    must: look_again > date
    fix: set one
    break: 2027-08-17 => -
  - id: reversal
    severity: judgment
    says: This replaces a decision that was called irreversible. Who bears the cost?
    each: decisions
    if: replaces.reversible == "no"
    fix: ask whoever made the first one
    break: "| yes | replaced | => | no | replaced |"
