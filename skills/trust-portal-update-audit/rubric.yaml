name: trust page
against: the certificates and the list of vendors that are paid. Look for a scope stated more widely than the certificate's, and for a vendor with customer data that is not listed
fields: {published: date, notice days: 0..365}
sections: [What changed|Changes]
tables:
  attestations:
    section: Attestations|Certifications
    min: 0
    columns: {Scheme: text, Kind: certificate|report, Scope: text, Issued: date, Through: date}
  vendors:
    section: Subprocessors
    min: 0
    columns: {Subprocessor: text, Purpose: text, Country: text, Change: unchanged|added|removed, Announced: optional date, Starts: optional date}
rules:
  - id: valid
    says: An attestation has been issued, and a certificate has not expired
    each: attestations
    must: issued <= published and (kind == "report" or through >= published)
    fix: take it down until it is renewed
    break: 2028-06-11 => 2027-02-11
  - id: notice
    says: A new subprocessor starts only after the promised notice
    each: vendors
    if: change == "added"
    must: days(announced, starts) >= notice_days
    fix: announce it, and start {notice_days} days later
    break: 2027-04-05 => 2027-03-15
  - id: no-such-thing
    says: The page claims no certificate that its scheme does not give
    must: not (document matches `(?i)(SOC ?2|HIPAA)( type \w+)?[- ]certifi`) and none(attestations, scheme startsWith "SOC" and kind == "certificate")
    fix: say that you have a SOC 2 report, or describe your safeguards
    break: The gateway is new. => We are SOC 2 certified.
  - id: stale
    severity: judgment
    says: A report's period ended over a year ago. Should it still be shown?
    each: attestations
    if: kind == "report" and days(through, published) > 365
    fix: say when the next is due, or remove it
    break: 2026-10-31 => 2025-10-31
