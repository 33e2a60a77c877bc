name: software requirements specification
against: the stakeholders' own words. Look for requirements that contradict each other, and for failures that none of them covers
sections: [Scope, Interfaces|External interfaces]
tables:
  needs:
    section: Needs|Stakeholder needs
    columns: {ID: id, Need: text, From|Source: text}
  requirements:
    section: Requirements
    columns: {ID: id, Requirement: text, Kind: functional|quality|interface|constraint, Need: refs needs, Verification: test|demonstration|inspection|analysis}
rules:
  - id: singular
    says: A requirement has exactly one "shall"
    each: requirements
    must: count(extract(requirement, `(?i)\bshall\b`)) == 1
    fix: split it, or word it with shall
    break: shall sound the buzzer. => shall sound the buzzer and shall send a message.
  - id: unambiguous
    says: A requirement has no word that leaves it open
    each: requirements
    must: not (requirement matches `(?i)and/or|\betc\b|user-friendly|as appropriate|(where|if) possible|as needed|adequate`)
    fix: say which cases, or how much
    break: report a probe fault. => report a probe fault where possible.
  - id: measured
    says: A quality requirement has a number
    each: requirements
    if: kind == "quality"
    must: requirement matches `\d`
    fix: give the amount, its unit and the conditions
    break: at least 30 days of readings => its readings
  - id: covered
    says: Each need has a requirement
    each: needs
    must: id in requirements.need
    fix: write one, or agree with the stakeholder to drop the need
    break: "| Quality manager |\n => | Quality manager |\n| N3 | Silence the buzzer | Clinic nurse |\n"
  - id: untested
    severity: judgment
    says: A behaviour will never be run to verify it. Is a reading or a calculation enough?
    each: requirements
    if: kind == "functional" and verification in ["inspection", "analysis"]
    fix: have the test lead agree, or plan a test
    break: "| functional | N1 | test | => | functional | N1 | inspection |"
