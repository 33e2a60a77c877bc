name: compliance programme
against: the licences, contracts and past findings. Look for a duty that is not listed, and for a control that exists only on paper
fields: {as of: date}
sections: [Speaking up|Reporting concerns]
tables:
  obligations:
    section: Obligations
    columns: {ID: id, Duty: text, Source: text, Risk: low|medium|high}
  controls:
    section: Controls
    columns: {Control: text, Meets: refs obligations, Kind: preventive|detective, Performer: text, Tester: text, Tested: optional date, Every months: 1..36, Result: effective|failed|unknown}
rules:
  - id: mapped
    says: Each obligation has a control, and a high risk a preventive one
    each: obligations
    must: any(where(controls.meets, id), kind == "preventive" or this.risk != "high")
    fix: add the control, or record the gap as a finding
    break: "| O2 | preventive | => | O2 | detective |"
  - id: independent
    says: Nobody tests their own control
    each: controls
    must: tester != performer
    fix: have another function test it
    break: "| Support | Compliance | => | Support | Support |"
  - id: current
    says: A control is effective only on a test that is still current
    each: controls
    if: result == "effective"
    must: tested <= as_of and add_months(tested, every_months) >= as_of
    fix: test it, or call it unknown
    break: 2026-11-18 => 2026-08-18
  - id: failed
    severity: judgment
    says: A control over a high risk has failed, or is untested. Was there a breach, and must it be reported?
    each: controls
    if: result != "effective" and any(meets, risk == "high")
    fix: ask counsel, and look back over the period
    break: "| 3 | effective | => | 3 | failed |"
