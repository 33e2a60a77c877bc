name: newsletter
against: what staff are asking in chat and at meetings. Look for the subject that it avoids, and for items that matter only to their sender
fields: {sent: date}
tables:
  items:
    section: Items
    columns: {Heading: text, Kind: do|know|thanks, Text: text, Due: optional date, Ask: optional text}
rules:
  - id: order
    says: Things to do come first, the soonest on top
    each: items
    if: kind == "do"
    must: prev.kind == "do" and not (due < prev.due)
    fix: move it up
    break: "| 2027-03-15 | => | 2027-04-15 |"
  - id: doable
    says: A thing to do has a deadline three working days off or more, and someone to ask
    each: items
    if: kind == "do"
    must: business_days(sent, due) >= 3 and has(ask)
    fix: if it is that urgent, send it by itself
    break: "| 2027-03-15 | => | 2027-03-09 |"
  - id: brief
    says: An item has at most 80 words, and the whole at most 600
    must: all(items, words(text) <= 80) and sum(items, words(heading) + words(text)) <= 600
    fix: link to the detail
    break: you keep your present plan. => you keep your present plan, which, as the committee noted at its meeting in January, after a long review of the three providers that answered our request, of their prices, of their networks of clinics, of their handling of claims and of the remarks that were made in last year's survey, remains a sound choice for most of those who chose it, although those whose families have grown, or who have moved house, may wish to read the comparison that is attached to this issue.
  - id: in-person
    severity: judgment
    says: An item touches people's jobs or pay. Have those affected been told in person?
    each: items
    if: text matches `(?i)redundan|lay-?off|restructur|pay (cut|freeze)|will close`
    fix: hold it until their managers confirm
    break: It was renewed on Friday for five years. => The cafe will close in June.
