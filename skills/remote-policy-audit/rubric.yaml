name: remote work policy
against: where staff really live and what their contracts say. Look for people whom it would put in breach on its first day
fields: {core starts utc: 0..24, core ends utc: 0..24, days abroad: 0..366, notice of change days: number}
sections: [Costs|Equipment and expenses]
tables:
  roles:
    section: Roles|Eligibility
    columns: {Role: text, Arrangement: on site|hybrid|remote, Office days: number, Why: text}
  locations:
    section: Locations|Countries
    columns: {Country: text, UTC offset: number, May live there: yes|no, Employed through: entity|employer of record|nobody}
    let: {opens: (core_starts_utc + utc_offset + 24) % 24}
rules:
  - id: days
    says: Remote means no weekly office day, and hybrid one to four
    each: roles
    must: 'arrangement == "remote" ? office_days == 0 : arrangement == "hybrid" ? (office_days > 0 and office_days < 5) : office_days > 0'
    fix: call it what it is
    break: "| remote | 0 | => | remote | 2 |"
  - id: employer
    says: People live only where somebody can employ them
    each: locations
    if: may_live_there == "yes"
    must: employed_through != "nobody"
    fix: engage an employer of record, or close the country
    break: "| employer of record | => | nobody |"
  - id: daylight
    says: The shared hours fall between 7 and 20 wherever people may live
    each: locations
    if: may_live_there == "yes"
    must: opens >= 7 and opens + (core_ends_utc - core_starts_utc + 24) % 24 <= 20
    fix: there they start at {opens}; move them, or close the location
    break: "| 9 | no | nobody | => | 9 | yes | entity |"
  - id: abroad
    severity: judgment
    says: Staff may work abroad for over 60 days a year. Has a tax adviser agreed, country by country?
    if: days_abroad > 60
    fix: get that advice, or lower the cap
    break: "abroad: 30 => abroad: 120"
