name: context map
against: a search for the symbols that will change. Look for a caller that the map lacks
given: [in_file api/routes.go handleRefund, in_file bill/refund.go func Refund, in_file report/monthly.go refundedTotal,
  in_file bill/refund_test.go TestRefundWhole, in_file bill/money.go type Cents, in_file bill/credit.go FOR UPDATE]
fields: {test command: text}
sections: [Traps]
tables:
  files:
    section: Files
    columns: {Path: id, Symbol: text, Part: entry|change|caller|test|model, Reaches: optional refs files, Note: text}
  conventions:
    section: Conventions
    columns: {Convention: text, Shown in: text, By: text}
rules:
  - id: opened
    says: Each file holds the symbol that it is listed for
    each: files
    must: in_file(path, symbol)
    fix: open it, and copy the name
    break: refundedTotal => sumRefunds
  - id: shown
    says: Each convention quotes code that shows it
    each: conventions
    must: in_file(shown_in, by)
    fix: quote a few words of that file
    break: type Cents => type Money
  - id: connected
    says: An entry point, caller or test says which mapped file it reaches
    each: files
    if: part in ["entry", "caller", "test"]
    must: has(reaches) and path not in reaches
    fix: follow the call, or leave the file out
    break: "| caller | bill/refund.go => | caller | -"
  - id: has-centre
    says: Some file is marked as the one to change
    must: any(files, part == "change")
    fix: say where the work goes
    break: "| change | => | model |"
  - id: no-net
    severity: judgment
    says: No mapped test reaches a file that will change. Should its behaviour be pinned first?
    each: files
    if: part == "change" and none(where(files.reaches, path), part == "test")
    fix: decide with the reviewer whether to write such a test before the change
    break: "| test | => | caller |"
