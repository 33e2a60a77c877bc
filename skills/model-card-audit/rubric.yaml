name: model card
against: the evaluation's code and data. Look for test cases that leaked into training, and for a slice that was measured and left out
fields: {version: text, threshold: number, trained through: date, tested from: optional date, least recall: percent}
sections: [Intended use, Not for|Out-of-scope uses, Training data, Limitations]
tables:
  slices:
    section: Results|Evaluation
    min: 2
    columns: {Slice: id, True positives: unsigned number, False positives: unsigned number, False negatives: unsigned number, True negatives: unsigned number, Precision: optional percent, Recall: optional percent}
rules:
  - id: precision
    says: Precision is the true positives over all that were flagged
    each: slices
    if: true_positives + false_positives > 0 or has(precision)
    must: about(precision, true_positives / (true_positives + false_positives))
    fix: write {percent(true_positives / (true_positives + false_positives))}
    break: "| 75% | => | 94% |"
  - id: recall
    says: Recall is the true positives over all that should have been flagged
    each: slices
    if: true_positives + false_negatives > 0 or has(recall)
    must: about(recall, true_positives / (true_positives + false_negatives))
    fix: write {percent(true_positives / (true_positives + false_negatives))}
    break: "| 82% | => | 88% |"
  - id: later
    says: A test by period starts after the training data ends
    if: has(tested_from)
    must: tested_from > trained_through
    fix: test on data that the model cannot have seen
    break: 2026-04-01 => 2025-04-01
  - id: weak
    severity: judgment
    says: A slice is under the least recall, or has under 30 positive cases. Should it be out of scope?
    each: slices
    if: recall < least_recall or true_positives + false_negatives < 30
    fix: have the model's owner restrict the use, or gather more
    break: "least recall: 80% => least recall: 85%"
