name: compensation plan
against: the survey and the whole payroll. Look for jobs matched by title alone, and for gaps between groups that level and rating do not explain
fields: {budget: amount}
sections: [Philosophy]
tables:
  bands:
    section: Bands|Pay bands
    columns: {Level: id, Minimum: amount, Midpoint: amount, Maximum: amount}
  changes:
    section: Changes|Adjustments
    columns: {Employee: id, Level: ref bands, Rating: 1..5, Present: amount, New: amount, Compa-ratio: number}
rules:
  - id: ladder
    says: A midpoint lies inside its band, and above that of the level before
    each: bands
    must: minimum < midpoint and midpoint < maximum and (row == 1 or midpoint > prev.midpoint)
    fix: correct the band
    break: "| 46,000 | => | 39,000 |"
  - id: in-band
    says: New pay is at least the minimum, and no raise goes past the maximum
    each: changes
    must: new >= level.minimum and (new <= level.maximum or new <= present)
    fix: raise it to the minimum, or pay a lump sum
    break: "| 36,000 | 0.90 | => | 33,600 | 0.84 |"
  - id: compa
    says: The compa-ratio is the new pay over the midpoint
    each: changes
    must: about(compa_ratio, new / level.midpoint, 1)
    fix: write {round(new / level.midpoint, 2)}
    break: "1.06 => 1.03"
  - id: budget
    says: The raises fit the budget
    must: sum(changes, new - present) <= budget
    fix: they come to {sum(changes, new - present)}
    break: "budget: 12,000 => budget: 8,000"
  - id: inverted
    severity: judgment
    says: Someone at this level with a lower rating will be paid over 5% more. What explains it?
    each: changes
    if: any(where(changes.level, level.level), rating < this.rating and new > this.new * 1.05)
    fix: have the people team record the reason, or close the gap
    break: "| 48,500 | 1.01 | => | 45,100 | 0.94 |"
