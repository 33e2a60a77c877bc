name: innovation portfolio
against: each bet's test results. Look for compliments counted as evidence, and for core projects dressed as new
fields: {fund: amount}
tables:
  mix:
    section: Mix
    columns: {Horizon: id, Least: share, Most: share}
  stages:
    section: Stages
    columns: {Stage: id, Cap: amount}
  bets:
    section: Bets|Portfolio
    columns: {Bet: text, Horizon: ref mix, Stage: ref stages, Months in stage: number, Evidence: opinion|time|money, Riskiest assumption: text, Verdict: fund|stop, Tranche: unsigned amount}
let: {spent: sum(bets.tranche)}
rules:
  - id: metered
    says: A tranche is within its stage's cap, and nothing for a bet that is stopped
    each: bets
    must: 'tranche <= (verdict == "stop" ? 0 : stage.cap)'
    fix: fund the next test only
    break: "| 70,000 | => | 95,000 |"
  - id: earned
    says: A bet is funded at the last stage only once customers have paid
    each: bets
    if: verdict == "fund" and stage.stage == last(stages).stage
    must: evidence == "money"
    fix: take it back a stage
    break: "| 2 | money | => | 2 | opinion |"
  - id: shape
    says: Each horizon's share of the tranches is within its range
    each: mix
    must: sum(where(bets.horizon, horizon).tranche) >= least * spent and sum(where(bets.horizon, horizon).tranche) <= most * spent
    fix: it has {percent(sum(where(bets.horizon, horizon).tranche) / spent)}; rebalance
    break: "| 70,000 | => | 20,000 |"
  - id: fund
    says: The tranches fit the fund
    must: spent <= fund
    fix: stop a bet
    break: "fund: 1,000,000 => fund: 900,000"
  - id: undead
    severity: judgment
    says: A bet is funded again after more than six months in an early stage. What has it learned?
    each: bets
    if: verdict == "fund" and months_in_stage > 6 and stage.stage != last(stages).stage
    fix: have someone with no stake in it decide
    break: "| validate | 4 | => | validate | 9 |"
