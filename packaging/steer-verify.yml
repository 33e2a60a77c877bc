# Copy this into .github/workflows/ of a repository that steer governs, and make its job a required check.
# Set two variables in that repository's settings:
#   STEER_REPOSITORY  the owner/name of the Steersman repository to build
#   STEER_COMMIT      the commit of it that you trust
# A pull request can edit this file, so have CODEOWNERS guard .github/.
name: steer verify
on: pull_request
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.STEER_REPOSITORY }}
          ref: ${{ vars.STEER_COMMIT }}
          path: steersman
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: steersman/go.mod
          cache: false
      - run: go install ./cmd/steer
        working-directory: steersman
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          path: project
          persist-credentials: false
      # Install the project's own toolchain here.
      - run: steer verify --base "origin/$GITHUB_BASE_REF" --rerun
        working-directory: project
