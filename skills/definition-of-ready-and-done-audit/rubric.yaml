name: definition of ready and done
against: the last items that the team closed. Look for a criterion that they did not in fact meet
sections: [Exceptions]
tables:
  mishaps:
    section: Mishaps|Problems
    columns: {ID: id, What happened: text, Times: 1..999}
  criteria:
    section: Criteria
    columns: {Criterion: text, List: ready|done, Prevents: refs mishaps, Checked by: text, File: optional text}
given: [exists ci/translations.sh]
rules:
  - id: both
    says: There is a list for ready and one for done
    must: count(distinct(criteria.list)) == 2
    fix: write the missing list
    break: ["| ready | M1 => | done | M1", "| ready | M3 => | done | M3"]
  - id: recurring
    says: A mishap that has recurred has a criterion against it
    each: mishaps
    if: times > 1
    must: id in criteria.prevents
    fix: add the line that would have stopped it
    break: "| ready | M1 => | ready | M3"
  - id: enforced
    says: A check by machine names a file that is in the repository
    each: criteria
    if: checked_by in ["machine", "CI"]
    must: has(file) and exists(file)
    fix: name the script, or the role that checks by eye
    break: ci/translations.sh => ci/locales.sh
  - id: second-pair
    says: The author is not the judge of done
    each: criteria
    if: list == "done"
    must: checked_by not in ["author", "self", "assignee"]
    fix: name another role, or a machine
    break: "| Product owner | => | Author |"
  - id: by-eye
    severity: judgment
    says: Nothing in done is checked by machine. Will it hold on a busy day?
    if: none(criteria, list == "done" and has(file))
    fix: ask the team which line they skip first
    break: "| machine | ci/translations.sh | => | Tester | - |"
