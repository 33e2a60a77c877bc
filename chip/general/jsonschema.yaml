title: JSON Schema
summary: Check a JSON document against a schema, or draft one from it.
perks:
  - id: validate
    summary: Check a document against a schema, and fail if it does not fit.
    limits: It knows drafts 7 and 2020-12, reports the first violation, ignores "format", and follows no reference to another file.
    inputs:
      DATA_FILE: &data {type: file, required: true, description: the document}
      SCHEMA_FILE: {type: file, required: true, description: the schema}
    outputs: [validation.json]
    fixture:
      pets.json: &pets '[{"name": "Rex", "age": 3}, {"name": "Tom", "age": 1.5, "chip": null}]'
      schema.json: '{"items": {"properties": {"age": {"type": "integer"}}}}'
    test:
      vars: {DATA_FILE: "${FIXTURE}/pets.json", SCHEMA_FILE: "${FIXTURE}/schema.json"}
      expect: {exit: 1, json: {validation.json: {valid: false}}, contains: {validation.json: age}}
  - id: infer
    summary: Draft a schema that a document fits.
    inputs:
      DATA_FILE: *data
    outputs: [schema.json]
    fixture: {pets.json: *pets}
    test:
      vars: {DATA_FILE: "${FIXTURE}/pets.json"}
      expect: {json: {schema.json: {items: {required: [age, name], properties: {age: {type: number}, chip: {type: "null"}}}}}}
