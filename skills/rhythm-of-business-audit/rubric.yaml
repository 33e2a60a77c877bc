name: cadence
against: the leaders' real calendars. Look for meetings that are left out, and for two forums that decide the same thing
fields: {books close on day: 1..23, hours limit: number}
sections: [Stopped|Meetings removed]
tables:
  forums:
    section: Forums|Meetings
    columns: {ID|Forum: id, Decides: text, Times a year: 1..260, Day: optional number, Reads results: yes|no, Papers days: 0..20, Feeds: optional ref forums, Length: duration, People: 1..5000, Hours: number}
rules:
  - id: after-close
    says: A forum that reads results meets once the books are closed and the papers read
    each: forums
    if: reads_results == "yes"
    must: day >= books_close_on_day + papers_days
    fix: move it to day {books_close_on_day + papers_days} or later
    break: "| 12 | 8 | => | 12 | 6 |"
  - id: chain
    says: A forum meets before the papers of the one that it feeds go out
    each: forums
    if: has(day) and has(feeds.day)
    must: day <= feeds.day - feeds.papers_days
    fix: move one of the two
    break: "| 4 | 18 | => | 4 | 14 |"
  - id: cost
    says: The hours are length times people times sittings
    each: forums
    must: about(hours, length * people * times_a_year / 60)
    fix: write {length * people * times_a_year / 60}
    break: "| 207 | => | 35 |"
  - id: limit
    says: All the forums together stay within the limit of hours
    must: sum(forums.hours) <= hours_limit
    fix: drop a forum, or some of its people
    break: "limit: 900 => limit: 600"
  - id: crowd
    severity: judgment
    says: Over twelve people sit in this forum. Can it decide anything?
    each: forums
    if: people > 12
    fix: ask its chair who is needed
    break: "| 4h | 7 | 112 | => | 4h | 14 | 224 |"
