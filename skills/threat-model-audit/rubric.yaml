name: threat model
against: the deployed architecture. Look for flows that are not drawn, such as backups, logs, administration and the build
sections: [Assumptions]
tables:
  elements:
    section: Elements|Components
    min: 2
    columns: {ID: id, Element: text, Zone|Trust zone: text}
  flows:
    section: Flows|Data flows
    columns: {ID: id, From: ref elements, To: ref elements, Data: text}
  threats:
    section: Threats
    columns:
      ID: id
      Flow: refs flows
      Category: spoofing|tampering|repudiation|information disclosure|denial of service|elevation of privilege
      Threat: text
      Likelihood: 1..5
      Impact: 1..5
      Response: mitigate|eliminate|transfer|accept
      Mitigation: text
      Residual: 0..25
      Owner: text
    let: {inherent: likelihood * impact}
rules:
  - id: crossing
    says: Each flow that crosses a trust boundary has a threat
    each: flows
    if: from.zone != to.zone
    must: id in threats.flow
    fix: ask the six STRIDE questions of it
    break: "| Invoice database | production | => | Invoice database | data |"
  - id: connected
    says: Each element takes part in a flow
    each: elements
    must: id in flows.from or id in flows.to
    fix: add its flows, or take it out
    break: "| F2 | E2 | E3 | Queries |\n =>"
  - id: lowers
    says: A threat that is dealt with has a residual risk below likelihood times impact
    each: threats
    if: response != "accept"
    must: residual < inherent
    fix: find a control that lowers it from {inherent}
    break: "| 5 | Payments lead => | 15 | Payments lead"
    also: [high]
  - id: accepted-whole
    says: An accepted threat keeps its whole score
    each: threats
    if: response == "accept"
    must: residual == inherent
    fix: write {inherent}; accepting a risk does not shrink it
    break: "| 4 | Head of billing => | 1 | Head of billing"
  - id: high
    severity: judgment
    says: A residual risk of 12 or more remains. Does the person who would bear it agree?
    each: threats
    if: residual >= 12
    fix: have them accept it in writing, or add a control
    break: "| 4 | Portal lead => | 12 | Portal lead"
