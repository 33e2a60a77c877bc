name: set of OKRs
against: the goals of the level above. Look for results that could all be met while the objective is missed
fields: {quarter|period: text}
tables:
  objectives:
    section: Objectives
    columns: {ID: id, Objective: text}
  results:
    section: Key results
    columns: {Result|Key result: text, Objective: ref objectives, Kind: committed|stretch, Start: number, Target: number, Now: optional number, Score: optional number, Owner: text}
    let: {earned: 'max(0, min(1, (now - start) / (target - start)))'}
rules:
  - id: focus
    says: There are at most five objectives, each with two to five key results
    must: count(objectives) <= 5 and all(objectives, count(where(results.objective, id)) >= 2 and count(where(results.objective, id)) <= 5)
    fix: cut, or add the evidence that is missing
    break: "loses heart |\n => loses heart |\n| O2 | Shops stay |\n"
  - id: outcome
    says: A key result is a number that moves, and not a task
    each: results
    must: target != start and not (result matches `(?i)^(launch|ship|implement|continue|work on|help|participate) `)
    fix: count what the task is for
    break: Median hours until a shop is open => Launch the new wizard
  - id: score
    says: A score is the share of the distance covered from the start
    each: results
    if: has(score) and target != start
    must: about(score, earned, 1)
    fix: write {round(earned, 2)}
    break: 0.65 => 0.83
  - id: broken
    severity: judgment
    says: A commitment is not met. Do those who planned on it know?
    each: results
    if: kind == "committed" and has(score) and earned < 1
    fix: tell them, and find out why
    break: "| stretch | => | committed |"
