name: NPS report
against: the survey tool's export. Look for customers who were kept out of the sample, and for a change of channel between waves
sections: [Method, Themes]
tables:
  waves:
    section: Waves|Results
    columns: {Wave: id, Invited: number, Answers: number, Promoters: unsigned number, Detractors: unsigned number, Score: number, Margin: number, Trend: optional up|flat|down, Called back: number}
    let:
      net: (promoters - detractors) / answers
      spread: 38416 * ((promoters + detractors) / answers - ((promoters - detractors) / answers) ** 2) / answers
rules:
  - id: score
    says: The score is promoters less detractors, in each hundred answers
    each: waves
    must: promoters + detractors <= answers and about(score, 100 * net)
    fix: write {round(100 * net, 0)}
    break: "| 200 | 15 | => | 200 | 17 |"
  - id: margin
    says: The margin is that of a 95% interval for this many answers
    each: waves
    must: (margin + 0.5) ** 2 >= spread and max(0, margin - 0.5) ** 2 <= spread
    fix: write the square root of {round(spread, 1)}
    break: "| 5.5 | => | 2.0 |"
  - id: noise
    says: A trend is called only when the change is beyond the two waves' joint margin
    each: waves
    if: trend in ["up", "down"]
    must: row > 1 and (score - prev.score) ** 2 > spread + prev.spread and (trend == "up") == (score > prev.score)
    fix: call it flat
    break: "| flat | => | up |"
  - id: unheard
    severity: judgment
    says: Under a tenth answered, or under half of the detractors were called. Is anyone being heard?
    each: waves
    if: answers < invited / 10 or called_back < detractors / 2
    fix: have the head of service review the programme
    break: "| 161 | => | 20 |"
