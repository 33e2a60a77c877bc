name: campaign plan
against: the results of past campaigns. Look for rates borrowed from a vendor, and for claims with no proof on file
fields: {budget: amount, production: unsigned amount, conversion worth: amount, goal: number, holdout: share}
sections: [Audience, Message, Stop if]
tables:
  flights:
    section: Flights|Media plan
    columns: {Flight: text, Approved: date, Opens: date, Closes: date, Spend: unsigned amount, Cost each: number, Rate: share, Conversions: number}
rules:
  - id: budget
    says: The flights and the production fit the budget
    must: sum(flights.spend) + production <= budget
    fix: cut {sum(flights.spend) + production - budget}
    break: "production: 8,000 => production: 12,000"
  - id: yield
    says: Conversions follow from spend, cost and rate, and together reach the goal
    must: all(flights, abs(conversions - spend / cost_each * rate) < 1) and sum(flights.conversions) >= goal
    fix: the flights yield {floor(sum(flights, spend / cost_each * rate))}
    break: "| 4.00 | => | 6.00 |"
  - id: pays
    says: A flight's conversions are worth more than it costs
    each: flights
    must: conversions * conversion_worth >= spend
    fix: one costs {round(spend / conversions, 2)}; drop the flight
    break: "worth: 120 => worth: 70"
  - id: cleared
    says: A flight opens after its material is approved, and before it closes
    each: flights
    must: approved <= opens and opens <= closes
    fix: move the opening
    break: 2027-08-27 => 2027-09-13
  - id: no-holdout
    severity: judgment
    says: Nobody is held out. How will you know what the campaign caused?
    if: holdout == 0
    fix: have an analyst agree another comparison
    break: "holdout: 10% => holdout: 0%"
