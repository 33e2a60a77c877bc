name: data contract
against: the real schema and the query log. Look for readers who are not listed, and for a key that is not unique
fields: {grain: text, owner: text, fresh within: duration, run takes: duration, notice days: 0..999}
sections: [On failure|Quality checks]
tables:
  schema:
    section: Columns|Schema
    columns: {Name: id, Type: text, Meaning: text, Key: yes|no, Nullable: yes|no, Personal: yes|no, Deprecated: optional date, Removed: optional date}
  sources:
    section: Sources|Upstream
    columns: {Source: text, Lag|Fresh within: duration}
  consumers:
    section: Consumers
    columns: {Consumer: text, Reads: refs schema}
rules:
  - id: key
    says: There is a key, and no part of it can be empty
    must: any(schema, key == "yes") and none(schema, key == "yes" and nullable == "yes")
    fix: find what makes a row unique
    break: from 1 | yes | no => from 1 | yes | yes
  - id: fresh
    says: The promise of freshness allows for the slowest source and the run
    must: fresh_within >= max(sources.lag) + run_takes
    fix: promise {max(sources.lag) + run_takes} minutes at best
    break: "within: 3h => within: 1h"
  - id: notice
    says: A column is removed only after the notice period, and when nobody reads it
    each: schema
    if: has(removed)
    must: days(deprecated, removed) >= notice_days and name not in consumers.reads
    fix: move its readers, and wait
    break: order_id, net_cents => order_id, amount
  - id: personal
    severity: judgment
    says: A personal column is published that no consumer reads. Why is it there?
    each: schema
    if: personal == "yes" and name not in consumers.reads
    fix: drop it, or have the privacy lead agree
    break: from 1 | yes | no | no => from 1 | yes | no | yes
