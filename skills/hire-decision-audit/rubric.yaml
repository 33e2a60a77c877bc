name: hiring decision
against: the scorecards as they were submitted. Look for impressions passed off as evidence, and for a bar that differs from other candidates'
fields: {candidate: text, role: text, debrief: time, recommendation: hire|no hire|more evidence, band low: amount, band high: amount, offer: optional amount}
sections: [Reasons|Rationale]
tables:
  competencies:
    section: Competencies
    columns: {ID|Competency: id, Essential: yes|no, Bar: 1..5}
  ratings:
    section: Ratings|Scorecards
    columns: {Interviewer: text, Competency: ref competencies, Rating: 1..5, Evidence: text, Submitted: time}
rules:
  - id: independent
    says: Each rating was submitted before the debrief
    each: ratings
    must: submitted < debrief
    fix: leave it out
    break: 2027-02-17 11:30 => 2027-02-18 17:30
  - id: bar
    says: A hire meets the bar on each essential, as seen by two interviewers
    each: competencies
    if: recommendation == "hire" and essential == "yes"
    must: count(distinct(where(ratings.competency, id).interviewer)) >= 2 and mean(where(ratings.competency, id).rating) >= bar
    fix: gather more evidence, or decline
    break: "| Our software | no | => | Our software | yes |"
  - id: band
    says: An offer lies within the band
    if: recommendation == "hire"
    must: offer >= band_low and offer <= band_high
    fix: correct the offer, or the level
    break: "offer: 57,000 => offer: 49,000"
  - id: personal
    severity: judgment
    says: The record touches on something personal, or on fit. Does it bear on the job?
    if: document matches `(?i)cultur(e|al) fit|pregnan|maternity|married|too (old|young)|years old|accent\b|religio|disabilit`
    fix: have the people team read it before anything is decided
    break: Reporting can be taught => A good culture fit. Reporting can be taught
  - id: split
    severity: judgment
    says: Interviewers are two or more points apart. What did one see that the other did not?
    each: competencies
    if: max(where(ratings.competency, id).rating) - min(where(ratings.competency, id).rating) >= 2
    fix: have someone outside the panel weigh the evidence
    break: "| Scheduling | 3 | Found => | Scheduling | 2 | Found"
