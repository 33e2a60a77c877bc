title: Git
summary: See the changes in a repository, or commit them.
perks:
  - id: status
    summary: Show the branch and the changed files.
    requires: [git]
    inputs:
      REPO_DIR: {type: dir, required: true, grants: git-read, description: a folder in the repository}
    outputs: [git_status.txt]
    fixture: &files {new.txt: "new\n"}
    test:
      setup: &repository [git init -q, git config user.name Test, git config user.email test@example.com, git commit -q --allow-empty -m Start]
      vars: {REPO_DIR: "${FIXTURE}"}
      expect: {contains: {git_status.txt: "?? new.txt"}}
  - id: snapshot
    summary: Commit every change that git does not ignore.
    limits: No hook runs, the commit is not signed, and nothing is pushed.
    requires: [git]
    inputs:
      REPO_DIR: {type: dir, required: true, grants: git-write, description: a folder in the repository}
      MESSAGE: {required: true, description: the commit's message}
    outputs: [git_snapshot.json]
    fixture: *files
    test:
      setup: *repository
      vars: {REPO_DIR: "${FIXTURE}", MESSAGE: --amend}
      expect: {json: {git_snapshot.json: {committed: true, files: 1}}}
