title: New skill
summary: Judge whether a job should be a skill, and start one on a branch.
perks:
  - id: evaluate
    summary: Say whether a description is of a job that a script can do.
    limits: It goes by English words, and is only a first opinion.
    inputs:
      SKILL_NAME: {required: true, description: the skill's name}
      SKILL_DESC: {required: true, description: what it would do}
    outputs: [evaluation.json]
    test:
      vars: {SKILL_NAME: logs, SKILL_DESC: Rotates and compresses old logs}
      expect: {json: {evaluation.json: {verdict: execution, onboard: true, execution_signals: [compress, rotate]}}}
  - id: scaffold
    summary: Commit the outline of a skill to a new branch, skill/NAME.
    limits: Its scripts fail until they are written. Nothing is pushed before an approver runs steer chip propose.
    requires: [git]
    inputs:
      NEW_SKILL: {required: true, description: "its id, as NAME or NAMESPACE:NAME"}
      NEW_NAME: {required: true, description: its title}
      PERKS: {required: true, description: "its perks, each as ID:TOOL or ID:TOOL:PROGRAM, with spaces between"}
      REPO_DIR: {type: dir, grants: git-write, default: ., description: the repository}
      BASE: {default: HEAD, description: the commit to start from}
    outputs: [scaffold.log]
    test:
      setup: [git init -q, git config user.name Test, git config user.email test@example.com, git commit -q --allow-empty -m Start]
      vars: {NEW_SKILL: logs, NEW_NAME: Logs, PERKS: "rotate:rotate_logs:gzip", REPO_DIR: "${FIXTURE}"}
      expect: {json: {scaffold.log: {skill: "general:logs", branch: skill/logs}}, nonempty: ["${FIXTURE}/.git/refs/heads/skill/logs"]}
