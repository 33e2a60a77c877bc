name: automation roadmap
against: the systems' logs and a sample of real cases. Look for a straight-through share that is a vendor's figure
fields: {hourly cost: amount, longest payback months: number}
sections: [Use of the time]
tables:
  candidates:
    section: Candidates|Processes
    columns:
      Process: text
      Monthly volume: number
      Minutes: number
      Straight through: share
      Hours saved: number
      Build: unsigned amount
      Monthly upkeep: unsigned amount
      Payback months: optional number
      System lasts months: number
      Unattended payment: yes|no
      Verdict: automate|simplify|eliminate|wait
    let: {saved: monthly_volume * minutes * straight_through / 60, gain: saved * hourly_cost - monthly_upkeep}
rules:
  - id: hours
    says: The hours saved are those of the cases that go straight through
    each: candidates
    must: about(hours_saved, saved)
    fix: write {round(saved, 0)}
    break: "| 210 | => | 300 |"
  - id: payback
    says: The payback is the cost of building over the monthly gain, after upkeep
    each: candidates
    if: has(payback_months)
    must: gain > 0 and about(payback_months, build / gain)
    fix: the gain is {gain} a month
    break: "| 900 | 8 | => | 900 | 7 |"
  - id: worthwhile
    says: What is automated pays back within the limit, and before its system is replaced
    each: candidates
    if: verdict == "automate"
    must: payback_months <= min(longest_payback_months, system_lasts_months)
    fix: wait, or simplify it
    break: "| wait | => | automate |"
  - id: pays-out
    severity: judgment
    says: This would pay out money with nobody looking. What limits the damage?
    each: candidates
    if: verdict == "automate" and unattended_payment == "yes"
    fix: have the controller agree the limits
    break: "| no | automate | => | yes | automate |"
