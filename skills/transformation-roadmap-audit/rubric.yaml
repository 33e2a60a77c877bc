name: transformation roadmap
against: the frozen baseline and the units' other commitments. Look for savings that need an old system or a role to go, with no step that removes it
fields: {most cash out: unsigned amount, changes per unit: 1..20}
sections: [Baseline and target|Target state]
tables:
  waves:
    section: Waves|Phases
    min: 2
    columns: {ID: id, Ends: date, Benefit: amount, Cumulative: amount, Gate: text}
    let: {net: 'benefit - sum(where(initiatives.wave, id).cost)'}
  initiatives:
    section: Initiatives
    columns: {ID: id, Initiative: text, Wave: ref waves, Needs: optional refs initiatives, Unit: text, Cost: unsigned amount}
rules:
  - id: order
    says: An initiative is in no earlier wave than those that it needs
    each: initiatives
    if: has(needs)
    must: all(needs, wave.ends <= this.wave.ends) and not cyclic(needs)
    fix: move it later, or what it needs earlier
    break: "| W1 | - | Claims | => | W1 | I4 | Claims |"
  - id: position
    says: The cumulative position is the benefits less the costs so far
    each: waves
    must: cumulative == running(net)
    fix: write {running(net)}
    break: (1,000,000) => (500,000)
  - id: trough
    says: The position never falls below the most cash that may be out
    must: min(waves.cumulative) >= -most_cash_out
    fix: bring a benefit forward, or ask for {-min(waves.cumulative)}
    break: "out: 1,500,000 => out: 800,000"
  - id: absorb
    says: No unit takes more changes in a wave than it can absorb
    each: initiatives
    must: count(where(initiatives.unit, unit), wave.id == this.wave.id) <= changes_per_unit
    fix: move one to another wave
    break: ["per unit: 2 => per unit: 1", "Contact centre => Claims"]
  - id: never-pays
    severity: judgment
    says: The roadmap ends before it has paid for itself. Who will still be there when it does?
    if: last(waves).cumulative < 0
    fix: have the finance director test the later benefits
    break: "| 1,600,000 | 300,000 | => | 1,000,000 | (300,000) |"
