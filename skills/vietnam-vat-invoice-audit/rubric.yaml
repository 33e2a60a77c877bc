name: VAT invoice
program: vat-invoice
against: the contract and the delivery note, and the rate in force for those goods on the invoice's date
rules:
  - {id: form, says: "It has a header, both parties, numbered lines and totals", message: "{text}", fix: make it again with steer skill run, break: 'index="2" => index="3"'}
  - {id: tax-code, says: Both tax codes pass their check digit, message: "{text}", fix: take it from the registration certificate, break: 0300588569 => 0300588568}
  - {id: rate, says: "Each rate is 0, 5, 8 or 10%", message: "{text}", fix: use the rate for those goods, break: ">8%< => >7%<", also: [vat]}
  - {id: amount, says: "A line's amount is quantity times price, rounded half up", message: "{text}", fix: correct the line, break: ">20001< => >20000<"}
  - {id: vat, says: "A line's VAT is its rounded amount times its rate, rounded half up", message: "{text}", fix: correct the line, break: ">8%< => >10%<"}
  - {id: totals, says: The totals add the rounded lines, message: "{text}", fix: add the lines again, break: 142408 => 142407}
  - {id: consumer, severity: judgment, says: "The buyer has no tax code. Is it really a consumer?", message: "{text}", fix: "a business needs its code on the invoice to deduct the VAT", break: ">0300588569< => ><"}
