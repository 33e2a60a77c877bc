name: pipeline report
against: the deals' history and the buyers' emails. Look for a stage that the buyer has done nothing to earn
fields: {as of: date, period end: date, quota: amount, won: amount, weighted: amount, coverage: optional number}
sections: [Changes|What changed]
tables:
  stages:
    section: Stages
    columns: {Stage: id, Win rate: share, May commit: yes|no}
  deals:
    section: Deals|Opportunities
    columns: {Deal: text, Stage: ref stages, Value: unsigned amount, Closes: date, Slips: number, Next meeting: optional date, Commit: yes|no}
let: {due: 'filter(deals, closes <= period_end)'}
rules:
  - id: weighted
    says: The weighted total takes the deals due in the period at their stages' rates
    must: about(weighted, sum(due, value * stage.win_rate))
    fix: write {sum(due, value * stage.win_rate)}
    break: "weighted: 161,000 => weighted: 206,000"
  - id: coverage
    says: Coverage is the deals due in the period over the quota still to be won
    if: quota > won
    must: about(coverage, sum(due.value) / (quota - won), 1)
    fix: write {round(sum(due.value) / (quota - won), 1)}
    break: "coverage: 1.6 => coverage: 2.9"
  - id: alive
    says: An open deal's close date has not passed
    each: deals
    must: closes >= as_of
    fix: ask the buyer, or close it as lost
    break: 2027-03-26 => 2027-01-26
  - id: commit
    says: A committed deal is at a late stage, due in the period, with a meeting ahead
    each: deals
    if: commit == "yes"
    must: stage.may_commit == "yes" and closes <= period_end and next_meeting >= as_of
    fix: take it out of the commit
    break: 2027-02-22 | no => 2027-02-22 | yes
  - id: slipping
    severity: judgment
    says: A deal's date has moved three times. Is anyone buying?
    each: deals
    if: slips >= 3
    fix: have the sales manager call the buyer
    break: 2027-03-05 | 1 => 2027-03-05 | 3
