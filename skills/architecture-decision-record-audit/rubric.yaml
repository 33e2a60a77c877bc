name: decision record
against: what was known at the time. Look for a rival that is described so as to lose
fields: {status: proposed|accepted|rejected|superseded, date: date, deciders: optional list, chosen: ref options, reversal: days|weeks|months, superseded by: optional text}
sections: [Context, Revisit when]
tables:
  drivers: {section: Drivers|Decision drivers, columns: {ID: id, Driver: text, Weight: must|want}}
  options: {section: Options|Considered options, min: 2, columns: {Option: id, Fails: optional refs drivers, Case for it: text}}
  effects: {section: Consequences, columns: {Effect: gain|cost, Consequence: text}}
rules:
  - id: meets-musts
    says: The chosen option fails no driver that is a must
    must: none(chosen.fails, weight == "must")
    fix: choose another, or admit that the driver is only a want
    break: "chosen: Row lock => chosen: Leave it"
  - id: rivals-lose
    says: Each option that was turned down fails some driver
    each: options
    if: option != chosen
    must: has(fails)
    fix: add the driver that really decided it
    break: "invoice | D2 | => invoice | - |"
  - id: price
    says: The consequences include a cost
    must: any(effects, effect == "cost")
    fix: say what becomes harder, slower or dearer
    break: "| cost | => | gain |"
  - id: standing
    says: An accepted record names who decided, and a superseded one its successor
    must: (status != "accepted" or has(deciders)) and (status == "superseded") == has(superseded_by)
    fix: add deciders or superseded by, or correct the status
    break: "status: accepted => status: superseded"
  - id: one-way
    severity: judgment
    says: It would take months to reverse, and one person decided. Has anyone argued against it?
    if: reversal == "months" and count(deciders) < 2
    fix: have a second engineer make the case for the best rival
    break: ["reversal: days => reversal: months", ", Platform lead =>"]
