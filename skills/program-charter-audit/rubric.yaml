name: programme charter
against: the operating budgets. Look for a benefit that is counted twice, or that its owner has not agreed to
fields: {sponsor: text, manager: text, funding: amount, reserve: unsigned amount}
sections: [Authority|Governance, Stop if|Stop conditions]
tables:
  benefits:
    section: Benefits
    columns: {ID: id, Benefit: text, Yearly value: amount, From: date, Owner: text}
  projects:
    section: Projects
    min: 2
    columns: {Project: text, Enables: refs benefits, Cost: unsigned amount, Ends: date}
rules:
  - id: funded
    says: The projects and the reserve are within the funding
    must: sum(projects.cost) + reserve <= funding
    fix: find or cut {sum(projects.cost) + reserve - funding}
    break: 850,000 => 950,000
  - id: enabled
    says: A benefit has projects, and starts after the last of them
    each: benefits
    must: from > max(where(projects.enables, id).ends)
    fix: link its projects, and start it once they have ended
    break: 2028-02-01 => 2027-11-15
  - id: apart
    says: The manager is neither the sponsor nor the owner of a benefit
    must: manager != sponsor and manager not in benefits.owner
    fix: give each benefit to someone who will still run that operation afterwards
    break: Supply director => Programme director
  - id: payback
    severity: judgment
    says: The benefits take over five years to repay the funding. Is there another reason to do it?
    if: sum(benefits.yearly_value) * 5 < funding
    fix: have the finance director look at the case
    break: 700,000 => 70,000
