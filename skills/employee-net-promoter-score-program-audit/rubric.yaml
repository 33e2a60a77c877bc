name: eNPS report
against: the raw export. Look for comments quoted closely enough to identify their writer, and for last round's promises left unmentioned
fields: {closed: date, shared: date, smallest group: 5..1000, company score: number}
sections: [Themes]
tables:
  teams:
    section: Teams|Results
    columns: {Team: id, Invited: number, Promoters: unsigned number, Passives: unsigned number, Detractors: unsigned number, Score: number}
    let: {answers: promoters + passives + detractors}
  actions:
    section: Actions
    min: 0
    columns: {Action: text, Team: refs teams, Owner: text, Due: date}
let: {pooled: '100 * sum(teams, promoters - detractors) / sum(teams.answers)'}
rules:
  - id: score
    says: A team's score is promoters less detractors, in each hundred answers
    each: teams
    must: about(score, 100 * (promoters - detractors) / answers)
    fix: write {round(100 * (promoters - detractors) / answers, 0)}
    break: "| 8 | 28 | => | 8 | 47 |"
  - id: pooled
    says: The company's score comes from all the answers, and is no mean of the teams'
    must: about(company_score, pooled)
    fix: write {round(pooled, 0)}
    break: "company score: 12 => company score: 24"
  - id: anonymous
    says: A team is shown only with the promised number of answers, and no more than were invited
    each: teams
    must: answers >= smallest_group and answers <= invited
    fix: merge it with another
    break: "group: 7 => group: 25"
  - id: follow-up
    says: A team with a negative score has an action
    each: teams
    if: score < 0
    must: team in actions.team
    fix: have the team choose one
    break: "ahead | Drivers | => ahead | Office |"
  - id: silent
    severity: judgment
    says: Under half of this team answered. What would the others say?
    each: teams
    if: answers < invited / 2
    fix: have someone from outside the team ask them
    break: "| Office | 25 | => | Office | 55 |"
