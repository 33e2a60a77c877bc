name: account plan
against: the customer's own statements and the record of meetings. Look for goals that are yours put in their mouth, and for a champion who has never acted for you
fields: {as of: date, revenue now: amount, at risk: unsigned amount, target: amount}
sections: [Threats|Risks]
tables:
  goals:
    section: Their goals|Customer goals
    columns: {ID: id, Goal: text, Source: text}
  people:
    section: People|Stakeholders
    columns: {Role: id, Part: buyer|champion|user|influencer, Stance: for|neutral|against, Last spoke: optional date}
  opportunities:
    section: Opportunities
    min: 0
    columns: {Opportunity: text, Serves: refs goals, Sponsor: ref people, Value: unsigned amount, Odds: share, Next step: text}
let: {supported: 'revenue_now - at_risk + sum(opportunities, value * odds)'}
rules:
  - id: target
    says: The target is within present revenue, less what is at risk, with the weighted opportunities
    must: target <= supported
    fix: the plan supports {supported}
    break: "target: 560,000 => target: 700,000"
  - id: mapped
    says: The map has the person who pays, and at least two others
    must: any(people, part == "buyer") and count(people) >= 3
    fix: find out whose budget it is
    break: "| buyer | => | user |"
  - id: sponsor
    says: An opportunity's sponsor is not against you, and was spoken to in the last 90 days
    each: opportunities
    must: sponsor.stance != "against" and days(sponsor.last_spoke, as_of) <= 90
    fix: meet them, or find another
    break: 2026-12-10 => 2026-06-10
  - id: friendless
    severity: judgment
    says: The account has no champion on your side. Is it at more risk than is shown?
    if: none(people, part == "champion" and stance == "for")
    fix: have an executive visit
    break: "| champion | for | => | champion | neutral |"
