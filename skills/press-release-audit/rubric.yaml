name: press release
against: the sources and the approvals. Look for a plan reported as done, and for a partner named who has not seen it
fields: {headline: text, release: time, contact: text, price sensitive: yes|no}
sections: [Lead, Body, About|Boilerplate]
tables:
  quotations:
    section: Quotations|Quotes
    min: 0
    columns: {Speaker: text, Words: text, Approved: date}
  sources:
    section: Sources
    min: 0
    columns: {Figure: text, Source: text}
rules:
  - id: top-heavy
    says: The headline has at most 14 words, the lead 45, and the body 500
    must: words(headline) <= 14 and words(lead) <= 45 and words(body) <= 500
    fix: keep the news, and move the rest down or out
    break: route to batteries => route to batteries in a major step on its long journey towards a cleaner future
  - id: approved
    says: Each quotation was approved by the day of release
    each: quotations
    must: approved <= day(release)
    fix: get the speaker's yes, or cut it
    break: 2027-03-30 => 2027-04-08
  - id: sourced
    says: Each percentage, and each figure in thousands, has a source
    must: extract(lead, `\d[\d.]*%|\d{1,3}(?:,\d{3})+`) in sources.figure and extract(body, `\d[\d.]*%|\d{1,3}(?:,\d{3})+`) in sources.figure
    fix: list it under Sources, as it is written
    break: carries 410,000 => carries 450,000
  - id: puffery
    says: It has none of the phrases at which reporters stop reading
    must: not (document matches `(?i)(thrilled|excited|delighted|proud) to announce|world-class|best-in-class|cutting-edge|game-chang`)
    fix: give the fact instead
    break: The new vessel => The cutting-edge vessel
  - id: market
    severity: judgment
    says: The news could move a share price. Is it going to the market first?
    if: price_sensitive == "yes"
    fix: have counsel clear it, and brief nobody ahead
    break: "sensitive: no => sensitive: yes"
