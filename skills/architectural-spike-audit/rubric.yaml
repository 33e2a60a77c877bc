name: spike report
against: the experiment's code and raw output. See whether the doubtful part was the part that was faked
fields: {question: text, timebox: duration, spent: duration, answer: yes|no|unknown}
sections: [Setup, Differences from production|Limits]
tables:
  measures:
    section: Measures|Results
    columns: {Measure: id, Must be: at least|at most, Threshold: number, Worst seen: optional number, Runs: number}
    let: {met: 'must_be == "at least" ? worst_seen >= threshold : worst_seen <= threshold'}
rules:
  - id: yes-is-earned
    says: The answer is yes only if every measure met its threshold
    if: answer == "yes"
    must: all(measures, met)
    fix: answer no, or unknown; do not move the threshold
    break: "| 420 | => | 1,420 |"
  - id: no-is-earned
    says: The answer is no only if a measure was taken, and missed
    if: answer == "no"
    must: any(measures, has(worst_seen) and not met)
    fix: add the measure that decided it
    break: "answer: yes => answer: no"
  - id: repeated
    says: A figure comes from three runs or more
    each: measures
    if: has(worst_seen)
    must: runs >= 3
    fix: run it again
    break: "310 | 5 => 310 | 1"
  - id: overrun
    severity: judgment
    says: It ran past its timebox. Did whoever set that agree?
    if: spent > timebox
    fix: tell them, and let them decide whether it goes on
    break: "spent: 3 h 15 min => spent: 2 days"
