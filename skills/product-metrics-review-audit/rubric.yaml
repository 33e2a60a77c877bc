name: metrics review
against: the queries and the release log. Look for a change of definition or of mix that explains a movement better than the story does
fields: {active before: number, new: unsigned number, returned: unsigned number, lost: unsigned number, active now: number}
sections: [Definitions, Decisions|Actions]
tables:
  funnel:
    section: Funnel
    min: 2
    columns: {Step: text, Users: unsigned number, Rate: optional percent}
  experiments:
    section: Experiments
    min: 0
    columns: {Test: text, Planned size: number, Size: number, Low: percent, High: percent, Verdict: win|loss|unclear|running}
rules:
  - id: account
    says: Active users are those of before, with the new and the returned, less the lost
    must: active_now == active_before + new + returned - lost
    fix: the parts give {active_before + new + returned - lost}
    break: "lost: 5,600 => lost: 3,600"
  - id: funnel
    says: Each step has no more users than the one before, and its rate is taken from that one
    each: funnel
    must: users <= prev.users and (prev.users == 0 or about(rate, users / prev.users))
    fix: follow one cohort; the rate is {percent(users / prev.users)}
    break: 56% => 31%
  - id: called
    says: A win or a loss needs its planned size, and an interval that leaves zero out
    each: experiments
    if: verdict in ["win", "loss"]
    must: 'size >= planned_size and (verdict == "win" ? low > 0 : high < 0)'
    fix: call it unclear, or let it run
    break: "| unclear | => | win |"
  - id: too-good
    severity: judgment
    says: A test claims a lift of at least a quarter. Is the assignment or the tracking broken?
    each: experiments
    if: low >= 0.25
    fix: have another analyst check it, or run it again
    break: "| 1.2% | 5.0% | => | 31% | 50% |"
