name: penetration test report
against: the authorisation and the captured evidence. Look for findings that were inferred and not shown, and for live credentials in the text
fields: {authorised by|authorized by: text, window start: date, window end: date}
sections: [Summary|Executive summary, Limits|Limitations]
tables:
  assets:
    section: Scope
    columns: {Asset: id, Tested: yes|no}
  findings:
    section: Findings
    min: 0
    columns: {ID: id, Finding: text, Asset: ref assets, Found: date, CVSS: unsigned number, Severity: none|low|medium|high|critical, Evidence: text, Cure|Remediation: text, State: open|fixed|accepted, Retested: optional date}
rules:
  - id: band
    says: The severity is that of the CVSS score
    each: findings
    must: 'cvss <= 10 and rank(severity) == (cvss == 0 ? 1 : cvss < 4 ? 2 : cvss < 7 ? 3 : cvss < 9 ? 4 : 5)'
    fix: use the standard's band, and argue context beside it
    break: "| 6.5 | => | 8.1 |"
  - id: authorised
    says: Each finding was made within the window, on an asset that was tested
    each: findings
    must: found >= window_start and found <= window_end and asset.tested == "yes"
    fix: correct the record, or tell the client that the authorisation was exceeded
    break: 2027-02-15 => 2027-02-22
  - id: retest
    says: A finding is fixed only once it has been tested again
    each: findings
    if: state == "fixed"
    must: retested >= found
    fix: retest it, or leave it open
    break: "| open | => | fixed |"
  - id: accepted
    severity: judgment
    says: A high or critical finding is accepted and not mended. By whom?
    each: findings
    if: cvss >= 7 and state == "accepted"
    fix: get the authoriser's signature
    break: ["| 4.8 | medium | => | 7.5 | high |", "| open | => | accepted |"]
