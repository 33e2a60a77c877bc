name: observability record
against: the error paths in the diff. Look for one that returns or falls back and leaves no trace
given: [in_file bill/metrics.go refunds_total, in_file bill/metrics.go refund_pending_oldest_seconds, in_file bill/refund.go refund refused, in_file bill/card.go card.refund]
fields: {series budget: number}
tables:
  signals:
    section: Signals
    columns: {Signal: id, Type: metric|log|span, File: text, Fields|Labels: optional list, Series: optional number}
  failures:
    section: Failures|Failure modes
    columns: {Failure: text, Seen in: refs signals, Response: page|ticket|look up, When: optional text}
rules:
  - id: emitted
    says: The file that is said to emit a signal holds its name
    each: signals
    must: in_file(file, signal)
    fix: add it to the code, or spell it as the code does
    break: bill/card.go => bill/refund.go
  - id: bounded
    says: A metric has no label of unbounded values, and states its number of series
    each: signals
    if: type == "metric"
    must: series >= 1 and not ("" + fields matches `(\b|_)(id|uuid|email|url|ip|timestamp)\b`)
    fix: move that label to a log or span
    break: result, network => result, invoice_id
  - id: budget
    says: The series of all metrics stay within the budget
    must: sum(signals.series) <= series_budget
    fix: drop a label
    break: "| 12 | => | 1,200 |"
  - id: no-secrets
    says: No signal carries a credential or card number
    each: signals
    must: not ("" + fields matches `(\b|_)(password|secret|token|authorization|cookie|api_key|card_number|cvv)\b`)
    fix: log an id that leads to it instead
    break: invoice_id, reason => card_number, reason
  - id: pageable
    says: A page comes from a metric, with a threshold
    each: failures
    if: response == "page"
    must: any(seen_in, type == "metric") and when matches `\d`
    fix: count it, and say how much for how long
    break: refunds_total, card.refund => card.refund
  - id: personal
    severity: judgment
    says: A signal carries personal data. May it be kept where logs are kept?
    each: signals
    if: '"" + fields matches `(\b|_)(email|phone|address|full_name|ip)\b`'
    fix: ask whoever answers for privacy
    break: request_id, invoice_id => request_id, email
