title: Security
summary: Look for leaked secrets, or for dependencies with known flaws.
perks:
  - id: secrets
    summary: List where the files of a folder hold likely secrets, and fail if any do.
    limits: It goes by the shape of a secret, never prints one, and does not read git's history.
    inputs:
      SEARCH_DIR: {type: dir, required: true, description: the folder to search}
    outputs: [secrets_report.json]
    test:
      setup: ["printf 'region=north\\nid=AKIA%s\\n' Q3LR8TN5VW1YB7KD >settings.ini"]
      vars: {SEARCH_DIR: "${FIXTURE}"}
      expect: {exit: 1, json: {secrets_report.json: {findings: [{file: settings.ini, line: 2, rule: aws-access-key}]}}}
  - id: audit
    summary: Ask the OSV database about a project's pinned dependencies, and fail if any is vulnerable or cannot be checked.
    limits: Their names and versions are sent to OSV_URL. It reads go.mod, package-lock.json, requirements*.txt, poetry.lock, uv.lock and Cargo.lock.
    inputs:
      PROJECT_DIR: {type: dir, required: true, description: the project}
      OSV_URL: {grants: url, default: "https://api.osv.dev", description: the advisory service}
    outputs: [audit_report.json]
    fixture:
      go.mod: "module example.com/app\n\nrequire example.com/sound v1.0.0\n"
      requirements.txt: "# pinned\nsound[extra]==2.0 ; python_version > '3'\n"
      package-lock.json: '{"packages": {"": {}, "node_modules/a/node_modules/flawed": {"version": "1.2.3"}}}'
    test:
      server: http
      vars: {PROJECT_DIR: "${FIXTURE}", OSV_URL: "${URL}"}
      expect: {exit: 1, json: {audit_report.json: {checked: 3, vulnerable: [{name: flawed, advisories: [TEST-npm-1.2.3]}]}}}
