name: AI strategy
against: the company's goals and its data rights. Look for an edge that a rival could buy, and for running costs taken from a pilot
fields: {yearly budget: amount}
sections: [Limits|Guardrails]
tables:
  foundations:
    section: Foundations
    columns: {ID: id, Foundation: text, Kind: evaluation|data|platform|skills|governance, Ready: date, Yearly cost: unsigned amount}
  bets:
    section: Bets
    columns: {Bet: text, Measure: text, Source: buy|build|partner, Our edge: optional text, Needs: refs foundations, Live: date, Yearly cost: unsigned amount, Provider: text}
rules:
  - id: edge
    says: What is built rests on something that others lack
    each: bets
    if: source == "build"
    must: has(our_edge)
    fix: name it, or buy
    break: "| buy | => | build |"
  - id: evaluated
    says: A bet goes live after its foundations, of which one is evaluation
    each: bets
    must: any(needs, kind == "evaluation") and live >= max(needs.ready)
    fix: gather the test cases first
    break: "| F1, F2 | => | F2 |"
  - id: pulled
    says: Each foundation is needed by a bet, and all of it fits the budget
    must: foundations.id in bets.needs and sum(foundations.yearly_cost) + sum(bets.yearly_cost) <= yearly_budget
    fix: drop what no bet needs
    break: 380,000 => 580,000
  - id: one-basket
    severity: judgment
    says: Every bet depends on one provider. What would leaving it take?
    if: count(bets) > 1 and count(distinct(bets.provider)) == 1
    fix: run the evaluation on a second one
    break: Our own model => A document service
