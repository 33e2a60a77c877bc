name: inspection report
against: the code around each quotation. Look for a guard elsewhere that makes the finding moot
given: [commit 4f2a9c1, exists bill, exists report, exists api, 'in_file report/export.go "ORDER BY " + sort', in_file bill/card.go http.DefaultClient, in_file bill/mail.go _ = send(receipt)]
fields: {commit: text, overall: clean|low|medium|high|critical}
tables:
  areas: {section: Areas|Scope, columns: {Area: id, Depth: read|skimmed|not read}}
  findings:
    section: Findings
    min: 0
    columns: {ID: id, Severity: low|medium|high|critical, Area: ref areas, File: text, Code: text, Consequence: text, Reproduced by: optional text}
rules:
  - id: real-scope
    says: The commit and each area are in the repository
    must: commit(commit) and exists(areas.area)
    fix: give the commit's id, and each area as a path
    break: 4f2a9c1 => 4f2a9c7
  - id: quoted
    says: A finding quotes code that is in its file, inside its area
    each: findings
    must: in_file(file, code) and file startsWith area
    fix: copy the code exactly, from one line
    break: http.DefaultClient => http.Get
  - id: worst-first
    says: Findings go from worst to least
    each: findings
    must: rank(severity) <= rank(prev.severity)
    fix: sort them
    break: "F3 | low => F3 | high"
    also: [suspected]
  - id: overall
    says: The overall rating is that of the worst finding
    must: rank(overall) - 1 == (max(findings, rank(severity)) ?? 0)
    fix: do not average
    break: "overall: high => overall: medium"
  - id: suspected
    severity: judgment
    says: A high or critical finding was not reproduced. Is it real?
    each: findings
    if: rank(severity) >= 3 and not has(reproduced_by)
    fix: have a second engineer reproduce it, or rate it lower
    break: Exporting with sort=(SELECT 1/0) gives a division error => -
