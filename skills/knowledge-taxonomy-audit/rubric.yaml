name: taxonomy
against: the search log and a sample of items. Look for siblings that overlap, and for labels that only staff would use
fields: {editor: text, double-tagged: number, agreed: number}
sections: [Changes|Governance]
tables:
  terms:
    section: Terms
    min: 3
    columns: {ID: id, Label: text, Facet: text, Parent: optional ref terms, Synonyms: optional list, Note: text, Items: number}
let: {tagged: sum(terms.items)}
rules:
  - id: tree
    says: A term's parent is in its own facet, and never its descendant
    each: terms
    if: has(parent)
    must: parent.facet == facet and not cyclic(parent)
    fix: move it, or make a facet of it
    break: "| topic | T3 | => | topic | K1 |"
  - id: one-meaning
    says: A label names one term, and is no other term's synonym
    each: terms
    must: count(where(terms.label, label)) == 1 and label not in terms.synonyms
    fix: merge the two, or qualify the word
    break: chargeback, refund claim => chargeback, cards
  - id: agreement
    says: Two taggers agreed on four items in five, out of at least 30
    must: double_tagged >= 30 and agreed <= double_tagged and agreed >= 0.8 * double_tagged
    fix: look at where they differed, and sharpen those notes
    break: "agreed: 52 => agreed: 40"
  - id: catch-all
    severity: judgment
    says: A catch-all term holds over a tenth of the items. What category is hiding in it?
    each: terms
    if: label in ["other", "general", "miscellaneous", "misc"] and items > tagged / 10
    fix: have the editor sort a sample of them
    break: "| Instructions | => | General |"
