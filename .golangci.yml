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
            - {pkg: steersman/internal/hook, desc: it is in a higher layer}
            - {pkg: steersman/internal/mcp, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
        drivers:
          list-mode: lax
          files: ["**/internal/{ship,verify,install,fleet,pipeline,demo}/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/hook, desc: it is in a higher layer}
            - {pkg: steersman/internal/mcp, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
        nouns:
          list-mode: lax
          files: ["**/internal/{task,receipt,tracker,guard,govern}/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/hook, desc: it is in a higher layer}
            - {pkg: steersman/internal/mcp, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
        engines:
          list-mode: lax
          files: ["**/internal/{loop,check,memory,agent,chip,perk,exod}/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/hook, desc: it is in a higher layer}
            - {pkg: steersman/internal/mcp, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/tracker, desc: it is in a higher layer}
            - {pkg: steersman/internal/guard, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
        rules:
          list-mode: lax
          files: ["**/internal/{policy,evidence,rubric}/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/hook, desc: it is in a higher layer}
            - {pkg: steersman/internal/mcp, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/tracker, desc: it is in a higher layer}
            - {pkg: steersman/internal/guard, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
            - {pkg: steersman/internal/loop, desc: it is in a higher layer}
            - {pkg: steersman/internal/check, desc: it is in a higher layer}
            - {pkg: steersman/internal/memory, desc: it is in a higher layer}
            - {pkg: steersman/internal/agent, desc: it is in a higher layer}
            - {pkg: steersman/internal/chip, desc: it is in a higher layer}
            - {pkg: steersman/internal/perk, desc: it is in a higher layer}
            - {pkg: steersman/internal/exod, desc: it is in a higher layer}
        foundations:
          list-mode: lax
          files: ["**/internal/{ledger,sandbox,verdict,git}/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/hook, desc: it is in a higher layer}
            - {pkg: steersman/internal/mcp, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/tracker, desc: it is in a higher layer}
            - {pkg: steersman/internal/guard, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
            - {pkg: steersman/internal/loop, desc: it is in a higher layer}
            - {pkg: steersman/internal/check, desc: it is in a higher layer}
            - {pkg: steersman/internal/memory, desc: it is in a higher layer}
            - {pkg: steersman/internal/agent, desc: it is in a higher layer}
            - {pkg: steersman/internal/chip, desc: it is in a higher layer}
            - {pkg: steersman/internal/perk, desc: it is in a higher layer}
            - {pkg: steersman/internal/exod, desc: it is in a higher layer}
            - {pkg: steersman/internal/policy, desc: it is in a higher layer}
            - {pkg: steersman/internal/evidence, desc: it is in a higher layer}
            - {pkg: steersman/internal/rubric, desc: it is in a higher layer}
        plumbing:
          list-mode: lax
          files: ["**/internal/{fault,disk,text,home,secret}/**"]
          deny:
            - {pkg: steersman/internal/cli, desc: it is in a higher layer}
            - {pkg: steersman/internal/hook, desc: it is in a higher layer}
            - {pkg: steersman/internal/mcp, desc: it is in a higher layer}
            - {pkg: steersman/internal/govd, desc: it is in a higher layer}
            - {pkg: steersman/internal/app, desc: it is in a higher layer}
            - {pkg: steersman/internal/ship, desc: it is in a higher layer}
            - {pkg: steersman/internal/verify, desc: it is in a higher layer}
            - {pkg: steersman/internal/install, desc: it is in a higher layer}
            - {pkg: steersman/internal/fleet, desc: it is in a higher layer}
            - {pkg: steersman/internal/pipeline, desc: it is in a higher layer}
            - {pkg: steersman/internal/demo, desc: it is in a higher layer}
            - {pkg: steersman/internal/task, desc: it is in a higher layer}
            - {pkg: steersman/internal/receipt, desc: it is in a higher layer}
            - {pkg: steersman/internal/tracker, desc: it is in a higher layer}
            - {pkg: steersman/internal/guard, desc: it is in a higher layer}
            - {pkg: steersman/internal/govern, desc: it is in a higher layer}
            - {pkg: steersman/internal/loop, desc: it is in a higher layer}
            - {pkg: steersman/internal/check, desc: it is in a higher layer}
            - {pkg: steersman/internal/memory, desc: it is in a higher layer}
            - {pkg: steersman/internal/agent, desc: it is in a higher layer}
            - {pkg: steersman/internal/chip, desc: it is in a higher layer}
            - {pkg: steersman/internal/perk, desc: it is in a higher layer}
            - {pkg: steersman/internal/exod, desc: it is in a higher layer}
            - {pkg: steersman/internal/policy, desc: it is in a higher layer}
            - {pkg: steersman/internal/evidence, desc: it is in a higher layer}
            - {pkg: steersman/internal/rubric, desc: it is in a higher layer}
            - {pkg: steersman/internal/ledger, desc: it is in a higher layer}
            - {pkg: steersman/internal/sandbox, desc: it is in a higher layer}
            - {pkg: steersman/internal/verdict, desc: it is in a higher layer}
            - {pkg: steersman/internal/git, desc: it is in a higher layer}
        processes:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/sandbox/**", "!**/internal/git/**", "!$test"]
          deny: [{pkg: os/exec, desc: start processes with sandbox.Run}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [steersman]
