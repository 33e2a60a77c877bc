name: indicator dashboard
against: the previous dashboards. Look for a threshold that moved, and for an indicator that vanished when it turned red
fields: {as of: date, stale after days: 1..400}
tables:
  indicators:
    section: Indicators
    columns: {Indicator: text, Risk: text, Timing: leading|lagging, Bad when: high|low, Amber: number, Red: number, Previous: optional number, Value: number, Read: date, Status: green|amber|red, Response: optional text}
    let: {sign: 'bad_when == "high" ? 1 : -1'}
rules:
  - id: thresholds
    says: Amber is reached before red
    each: indicators
    must: sign * amber < sign * red
    fix: swap them, or correct the direction
    break: "| 9 | 6 | => | 6 | 9 |"
  - id: colour
    says: The status follows from the value and the thresholds
    each: indicators
    must: 'rank(status) == (sign * value >= sign * red ? 3 : sign * value >= sign * amber ? 2 : 1)'
    fix: show the colour that the value gives
    break: "| 14 | 13 | => | 14 | 8 |"
  - id: warning
    says: Each risk has a leading indicator
    each: indicators
    if: timing == "lagging"
    must: any(where(indicators.risk, risk), timing == "leading")
    fix: find a cause that can be counted
    break: "| Credit | leading | => | Credit | lagging |"
  - id: acted-on
    says: A reading is fresh, and has a response unless it is green
    each: indicators
    must: days(read, as_of) <= stale_after_days and (status == "green" or has(response))
    fix: read it again, and say what is being done
    break: 2027-02-28 => 2026-12-31
  - id: still-red
    severity: judgment
    says: An indicator is red for the second time running. Is the response working?
    each: indicators
    if: status == "red" and sign * previous >= sign * red
    fix: take it to the board
    break: "| 2.6 | 3.8 | 2027-03-28 | amber | => | 5.6 | 5.8 | 2027-03-28 | red |"
