title: Release
summary: Mark a version in a repository.
perks:
  - id: tag
    summary: Put an annotated tag on HEAD.
    limits: A tag that exists is never moved. The tag is not signed or pushed.
    requires: [git]
    inputs:
      REPO_DIR: {type: dir, required: true, grants: git-write, description: a folder in the repository}
      VERSION: {required: true, description: "the tag's name, such as v1.2.0"}
      MESSAGE: {description: the tag's message}
    outputs: [release_tag.json]
    test:
      setup: [git init -q, git config user.name Test, git config user.email test@example.com, git commit -q --allow-empty -m Start]
      vars: {REPO_DIR: "${FIXTURE}", VERSION: v1.2.0}
      expect: {json: {release_tag.json: {status: ok, tag: v1.2.0}}}
