name: release notes
against: the diff between the two revisions. Look for a changed default, flag or format that is not listed as breaking
fields: {version: text, previous: text, revision: text}
sections: [Summary|Highlights]
tables:
  changes:
    section: Changes
    columns: {Kind: breaking|security|added|changed|deprecated|fixed, Change: text, Commits: list, Action: optional text}
let:
  major: number(first(extract(version, `(\d+)\.\d+\.\d+`)))
  majors: major - number(first(extract(previous, `(\d+)\.\d+\.\d+`)))
  minors: number(first(extract(version, `\d+\.(\d+)\.\d+`))) - number(first(extract(previous, `\d+\.(\d+)\.\d+`)))
given: [in_range 4f2a9c1 v2.6.1 v3.0.0, in_range 91bd07e v2.6.1 v3.0.0, in_range c3310aa v2.6.1 v3.0.0, in_range 7e55d02 v2.6.1 v3.0.0]
rules:
  - id: shipped
    says: Each commit cited is in this release
    each: changes
    must: in_range(commits, previous, revision)
    fix: cite a commit of {previous}..{revision}, or drop the entry
    break: 7e55d02 => 0aa41f9
  - id: major
    says: A breaking change raises the major version (Semantic Versioning), or by custom the minor before 1.0
    if: any(changes, kind == "breaking")
    must: majors > 0 or (major == 0 and majors == 0 and minors > 0)
    fix: raise it, or restore the old behaviour
    break: "version: 3.0.0 => version: 2.7.0"
  - id: minor
    says: A feature or a deprecation raises more than the patch number
    if: any(changes, kind in ["added", "deprecated"])
    must: majors > 0 or (majors == 0 and minors > 0)
    fix: raise the minor version
    break: ["version: 3.0.0 => version: 2.6.2", "| breaking | => | fixed |"]
  - id: upgrade
    says: A breaking change or a deprecation tells the reader what to do
    each: changes
    if: kind in ["breaking", "deprecated"]
    must: has(action)
    fix: give the edit that they must make
    break: "Use `--keep-days` or `--keep-last` => -"
  - id: disclosure
    severity: judgment
    says: These notes disclose a vulnerability. Are the fixed build and its advisory ready?
    if: any(changes, kind == "security")
    fix: have the security contact time the publication
    break: "| fixed | => | security |"
