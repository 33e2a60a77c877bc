name: fairness programme
against: the applicant and promotion data. Look for a stage or a group that is left out, and for pooling that hides one department
fields: {smallest cell: 5..1000}
sections: [Data]
tables:
  rates:
    section: Rates|Selection rates
    min: 2
    columns: {Stage: text, Group: text, Considered: number, Selected: unsigned number, Rate: share, Ratio: number}
    let: {exact: selected / considered}
  actions:
    section: Actions
    min: 0
    columns: {Action: text, Stage: text, Kind: process|outreach|training, Open to all: yes|no, Owner: text, Due: date}
rules:
  - id: ratio
    says: A rate is selected over considered, and a ratio that rate over the stage's highest
    each: rates
    must: about(rate, exact) and about(ratio, exact / max(where(rates.stage, stage).exact), 1)
    fix: write {percent(exact)} and {round(exact / max(where(rates.stage, stage).exact), 2)}
    break: "0.69 => 0.86"
  - id: gap
    says: A stage with a ratio under four fifths has a change of process (29 CFR 1607.4)
    each: rates
    if: exact < 0.8 * max(where(rates.stage, stage).exact)
    must: any(where(actions.stage, stage), kind == "process")
    fix: change how that stage decides
    break: "| process | => | training |"
  - id: cell
    says: No group is shown that is smaller than the smallest cell
    each: rates
    must: considered >= smallest_cell
    fix: pool more periods
    break: "cell: 10 => cell: 100"
  - id: restricted
    severity: judgment
    says: An action is closed to some groups. Is that lawful where it will run?
    each: actions
    if: open_to_all == "no"
    fix: ask employment counsel
    break: "| outreach | yes | => | outreach | no |"
