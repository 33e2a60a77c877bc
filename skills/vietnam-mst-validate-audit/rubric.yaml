name: list of tax code findings
program: mst
against: the tax authority's lookup, which alone knows whether a code was issued, and to whom
rules:
  - {id: form, says: Each line is one finding, message: "{text}", fix: make it again with steer skill run, break: '"ok":false => "ok":"no"'}
  - {id: check-digit, says: A code that is passed has a valid shape and check digit, message: "{text}", fix: ask its owner for the right code, break: 0100109106 => 0100109107}
  - {id: wrongly-refused, says: A code that is refused really is malformed, message: "{text}", fix: pass it, break: 0312345678 => 0312345673}
  - {id: kind, says: "Ten digits are an entity, and thirteen a branch", message: "{text}", fix: correct the kind, break: '"branch" => "entity"'}
  - {id: unsettled, severity: judgment, says: "The formula gives 10, which is written as 0. Was this code really issued?", message: "{text}", fix: look it up, break: 0100109106 => 0100100030}
