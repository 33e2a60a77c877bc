name: go-to-market plan
against: the records of early sales. Look for spending that leaves out salaries, and for one lead counted in two channels
fields: {reachable accounts: number, monthly price: amount, gross margin: percent, longest payback months: number, customers wanted: number}
sections: [Buyer|Ideal customer, Positioning, Stop if|Kill criteria]
tables:
  channels:
    section: Channels
    columns: {Channel: text, Spend: unsigned amount, Leads: number, Conversion: share, Measured: yes|no, Customers: number, Payback months: number}
    let: {wait: spend / customers / (monthly_price * gross_margin)}
rules:
  - id: funnel
    says: A channel's customers are its leads times its conversion
    each: channels
    must: abs(customers - leads * conversion) < 1
    fix: write {floor(leads * conversion)}
    break: "| 25% | => | 15% |"
  - id: payback
    says: Payback is the cost of a customer over their monthly gross profit, and within the limit
    each: channels
    must: about(payback_months, wait) and wait <= longest_payback_months
    fix: it is {round(wait, 1)} months
    break: "| 45 | 10 | => | 45 | 7.5 |"
  - id: goal
    says: The channels bring the customers wanted
    must: sum(channels.customers) >= customers_wanted
    fix: they bring {sum(channels.customers)}
    break: "wanted: 100 => wanted: 150"
  - id: market
    says: There are no more leads than accounts to reach
    must: sum(channels.leads) <= reachable_accounts
    fix: widen the segment, or expect less
    break: 2,400 => 800
  - id: guesswork
    severity: judgment
    says: Most customers come from rates that nobody has measured. Could a small test come first?
    if: sum(filter(channels, measured == "no").customers) > sum(channels.customers) / 2
    fix: release the budget in steps
    break: "| yes | => | no |"
