title: Data
summary: Turn CSV into JSON, or filter JSON.
perks:
  - id: csv2json
    summary: Turn the rows of a CSV file into a list of JSON objects.
    limits: Every value stays a string. Empty rows, and a title above the header, are left out.
    inputs:
      CSV_FILE: {type: file, required: true, description: "the file, with a header"}
      DELIMITER: {description: "one character, or tab; by default whichever of , ; | and tab fits"}
    outputs: [data.json]
    fixture: {pets.csv: "name;weight\r\nRex;\"7,5\"\r\n"}
    test:
      vars: {CSV_FILE: "${FIXTURE}/pets.csv"}
      expect: {json: {data.json: [{name: Rex, weight: "7,5"}]}}
  - id: jq
    summary: Filter a JSON file with jq.
    requires: [jq]
    inputs:
      JSON_FILE: {type: file, required: true, description: the file}
      QUERY: {required: true, description: the filter}
    outputs: [jq_result.json]
    fixture: {a.json: '{"n": 3}'}
    test:
      vars: {JSON_FILE: "${FIXTURE}/a.json", QUERY: -.n}
      expect: {json: {jq_result.json: -3}}
