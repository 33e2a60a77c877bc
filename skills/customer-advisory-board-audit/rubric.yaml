name: advisory board plan
against: the calls with members. Look for a question that is already decided, and for a sales pitch under another title
fields: {staff attending: number}
tables:
  members:
    section: Members
    columns: {Segment: id, Seats: number, Seats wanted: number, Competitors together: yes|no}
  agenda:
    section: Agenda
    columns: {Session: text, Who talks: staff|members, Length: duration, Open question: optional text}
  advice:
    section: Earlier advice
    min: 0
    columns: {Advice: text, Outcome: done|under way|declined, Why: optional text}
rules:
  - id: room
    says: Each segment has the seats wanted for it, and members outnumber staff
    must: all(members, seats >= seats_wanted) and sum(members.seats) > staff_attending
    fix: recruit, or leave some staff at home
    break: "attending: 4 => attending: 12"
  - id: listening
    says: Members talk for two thirds of the time, each session on an open question
    must: 3 * sum(filter(agenda, who_talks == "members").length) >= 2 * sum(agenda.length) and none(agenda, who_talks == "members" and not has(open_question))
    fix: send the presentations ahead as reading
    break: "| staff | 30 min | => | staff | 3h |"
  - id: loop
    says: Advice that was declined has its reason
    each: advice
    if: outcome == "declined"
    must: has(why)
    fix: tell them why
    break: Most of you would keep your present one => -
  - id: rivals
    severity: judgment
    says: Competitors will sit together. Has counsel set rules for what may be discussed?
    if: any(members, competitors_together == "yes")
    fix: get those rules, and read them out
    break: "| 3 | 3 | no | => | 3 | 3 | yes |"
