title: New perk
summary: Judge whether a job belongs to a skill, and start it on a branch.
perks:
  - id: evaluate
    summary: Say whether a perk is new to a skill, and seems to belong there.
    limits: It goes by English words, and is only a first opinion.
    requires: [git]
    inputs:
      <<: &perk
        SKILL: {required: true, description: the skill}
        PERK: {required: true, description: the new perk's id}
        PERK_DESC: {required: true, description: what it would do}
      REPO_DIR: {type: dir, grants: git-read, default: ., description: the repository}
    outputs: [perk_eval.json]
    test:
      setup: &repository [git init -q, git config user.name Test, git config user.email test@example.com, git commit -q --allow-empty -m Start]
      vars: {SKILL: fs, PERK: count, PERK_DESC: Count the files in a folder, REPO_DIR: "${FIXTURE}"}
      expect: {json: {perk_eval.json: {verdict: ok, shared_terms: [files, folder]}}}
  - id: apply
    summary: Commit the outline of a perk to a new branch, perk/SKILL-PERK.
    limits: A built-in skill is copied into the repository's chip. Nothing is pushed before an approver runs steer chip propose.
    requires: [git]
    inputs:
      <<: *perk
      TOOL: {required: true, description: the name of its script}
      BINARY: {description: a program that it needs}
      REPO_DIR: {type: dir, grants: git-write, default: ., description: the repository}
      BASE: {default: HEAD, description: the commit to start from}
    outputs: [branch.json]
    test:
      setup: *repository
      vars: {SKILL: fs, PERK: count, PERK_DESC: Count the files, TOOL: count_files, REPO_DIR: "${FIXTURE}"}
      expect: {json: {branch.json: {branch: perk/fs-count}}, nonempty: ["${FIXTURE}/.git/refs/heads/perk/fs-count"]}
