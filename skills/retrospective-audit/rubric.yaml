name: retrospective
against: the previous retrospective. Look for actions that were left off the list, and for remarks that point at one person
fields: {held: date, next retrospective: date, people: 1..100, votes each: 1..20}
tables:
  earlier:
    section: Last time|Previous actions
    min: 0
    columns: {Action: text, State: done|dropped|carried, Times carried: 0..99}
  observations:
    section: Observations
    columns: {ID: id, Kind: keep|problem, Observation: text, Votes: 0..999}
  experiments:
    section: Experiments|Actions
    columns: {Experiment|Action: text, For: refs observations, Sign of success: text, Owner: text, Due: date}
let: {most: 'max(filter(observations, kind == "problem").votes)'}
rules:
  - id: ballot
    says: No more votes are counted than the team had
    must: sum(observations.votes) <= people * votes_each
    fix: count again; there were {people * votes_each}
    break: "people: 6 => people: 5"
  - id: top
    says: The problem with the most votes has an experiment
    each: observations
    if: kind == "problem" and votes == most
    must: id in experiments.for
    fix: try something about it, however small
    break: "| O1 | Median => | O2 | Median"
  - id: few
    says: There are at most three experiments
    must: count(experiments) <= 3
    fix: keep the three that matter most
    break: "| 2027-02-19 | => | 2027-02-19 |\n| Pair daily | O1 | Fewer reviews | Tech lead | 2027-02-20 |\n| Smaller stories | O2 | Under 3 days | Designer | 2027-02-20 |"
  - id: by-next
    says: An experiment falls due by the next retrospective
    each: experiments
    must: due > held and due <= next_retrospective
    fix: cut it down to what fits
    break: 2027-02-19 => 2027-03-19
  - id: stuck
    severity: judgment
    says: An action has been carried three times. Is it in the team's power?
    each: earlier
    if: state == "carried" and times_carried >= 3
    fix: drop it, or take it to the team's manager
    break: "| carried | 1 | => | carried | 3 |"
