version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  exclusions:
    presets: [std-error-handling, comments]
  settings:
    # Imports point down the layers of docs/architecture.md: a package may use
    # its own layer and those below.
    depguard:
      rules:
        operations:
          list-mode: lax
          files: ["**/internal/app/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
        drivers:
          list-mode: lax
          files: ["**/internal/ship/**", "**/internal/install/**", "**/internal/verify/**", "**/internal/demo/**", "**/internal/fleet/**", "**/internal/pipeline/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
        nouns:
          list-mode: lax
          files: ["**/internal/task/**", "**/internal/receipt/**", "**/internal/govern/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
        engines:
          list-mode: lax
          files: ["**/internal/loop/**", "**/internal/check/**", "**/internal/memory/**", "**/internal/chip/**", "**/internal/perk/**", "**/internal/exod/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
        rules:
          list-mode: lax
          files: ["**/internal/policy/**", "**/internal/evidence/**", "**/internal/rubric/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/loop, desc: it is in a higher layer}
            - {pkg: steersman/internal/check, desc: it is in a higher layer}
            - {pkg: steersman/internal/memory, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
            - {pkg: steersman/internal/chip, desc: it is in a higher layer}
            - {pkg: steersman/internal/perk, desc: it is in a higher layer}
            - {pkg: steersman/internal/exod, desc: it is in a higher layer}
        foundations:
          list-mode: lax
          files: ["**/internal/ledger/**", "**/internal/sandbox/**", "**/internal/verdict/**", "**/internal/git/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/loop, desc: it is in a higher layer}
            - {pkg: steersman/internal/check, desc: it is in a higher layer}
            - {pkg: steersman/internal/memory, desc: it is in a higher layer}
            - {pkg: steersman/internal/policy, desc: it is in a higher layer}
            - {pkg: steersman/internal/evidence, desc: it is in a higher layer}
            - {pkg: steersman/internal/rubric, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
            - {pkg: steersman/internal/chip, desc: it is in a higher layer}
            - {pkg: steersman/internal/perk, desc: it is in a higher layer}
            - {pkg: steersman/internal/exod, desc: it is in a higher layer}
        plumbing:
          list-mode: lax
          files: ["**/internal/fault/**", "**/internal/disk/**", "**/internal/text/**", "**/internal/home/**", "**/internal/secret/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/loop, desc: it is in a higher layer}
            - {pkg: steersman/internal/check, desc: it is in a higher layer}
            - {pkg: steersman/internal/memory, desc: it is in a higher layer}
            - {pkg: steersman/internal/policy, desc: it is in a higher layer}
            - {pkg: steersman/internal/evidence, desc: it is in a higher layer}
            - {pkg: steersman/internal/rubric, desc: it is in a higher layer}
            - {pkg: steersman/internal/ledger, desc: it is in a higher layer}
            - {pkg: steersman/internal/sandbox, desc: it is in a higher layer}
            - {pkg: steersman/internal/verdict, desc: it is in a higher layer}
            - {pkg: steersman/internal/git, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
            - {pkg: steersman/internal/chip, desc: it is in a higher layer}
            - {pkg: steersman/internal/perk, desc: it is in a higher layer}
            - {pkg: steersman/internal/exod, desc: it is in a higher layer}
        processes:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/sandbox/**", "!**/internal/git/**", "!$test"]
          deny: [{pkg: os/exec, desc: start processes with sandbox.Run}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [steersman]
