name: transparency report
against: the register of requests and the previous report. Look for a definition that has shifted, and for figures that the law forbids to publish
fields: {period: text}
sections: [Definitions|Methodology]
tables:
  requests:
    section: Requests|Government requests
    columns: {Kind: text, Received: number, Accounts: number, Content: unsigned number, Metadata only: unsigned number, Nothing: unsigned number, Pending: unsigned number, Disclosure rate: optional percent}
  removals:
    section: Removals
    min: 0
    columns: {Ground: text, Removed: number, Appealed: number, Restored: number}
rules:
  - id: outcomes
    says: Each request has one outcome
    each: requests
    must: received == content + metadata_only + nothing + pending
    fix: the outcomes come to {content + metadata_only + nothing + pending}
    break: "| 22 | 10 | => | 22 | 7 |"
  - id: rate
    says: The rate of disclosure counts partial disclosures, over the requests decided
    each: requests
    if: received > pending
    must: about(disclosure_rate, (content + metadata_only) / (received - pending))
    fix: write {percent((content + metadata_only) / (received - pending))}
    break: 75% => 20%
  - id: funnel
    says: No more is restored than was appealed, nor appealed than was removed
    each: removals
    must: restored <= appealed and appealed <= removed
    fix: count all three for the same removals
    break: "| 1,240 | => | 40 |"
  - id: reversed
    severity: judgment
    says: Over a third of appeals succeed. What of those who did not appeal?
    each: removals
    if: restored > appealed / 3
    fix: have the head of moderation explain it in the report
    break: "| 410 | 57 | => | 410 | 257 |"
