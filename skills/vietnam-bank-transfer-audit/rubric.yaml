name: VietQR transfer
program: vietqr
against: the payee's own record of their account, and the name that a banking app shows when it scans the code
rules:
  - {id: fields, says: The payload splits into fields whose lengths add up, message: "{text}", fix: make it again with steer skill run, break: "3858 => 3857"}
  - {id: crc, says: Its CRC-16 covers everything through 6304, message: "{text}", fix: make it again; it was edited or mistyped, break: 966A => 966B}
  - {id: scheme, says: "It is a Napas transfer to an account, in dong, in Vietnam", message: "{text}", fix: make it again, break: "5303704 => 5303840", also: [crc]}
  - {id: payee, says: It pays the requested account at the requested bank, message: "{text}", fix: do not use it, break: '"TCB" => "VCB"'}
  - {id: amount, says: "It asks for the requested sum, once or many times as requested", message: "{text}", fix: do not use it, break: '"125000" => "152000"'}
  - {id: wording, says: It carries the requested recipient and memo, message: "{text}", fix: make it again, break: '"Tra tien sach" => "Tra tien nha"'}
  - id: cut
    severity: judgment
    says: A text was cut to 25 characters. Can the payment still be matched to its order?
    message: "{text}"
    fix: shorten it yourself, keeping the reference
    break: ['"Tra tien sach" => "Tra tien sach don hang so 4471"', "62170813Tra tien sach6304966A => 62290825Tra tien sach don hang so6304403A"]
