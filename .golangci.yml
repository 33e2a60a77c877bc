version: "2"
run:
  build-tags: [browser]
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
          deny: &higher [{pkg: steersman/internal, desc: it is in a higher layer or in none}]
          allow: [
            steersman/internal/app, steersman/internal/ship, steersman/internal/helm, steersman/internal/team,
            steersman/internal/verify, steersman/internal/install, steersman/internal/fleet, steersman/internal/cluster,
            steersman/internal/pipeline, steersman/internal/demo, steersman/internal/task, steersman/internal/receipt,
            steersman/internal/tracker, steersman/internal/guard, steersman/internal/govern, steersman/internal/skill,
            steersman/internal/recall, steersman/internal/automation, steersman/internal/release, steersman/internal/learn,
            steersman/internal/loop, steersman/internal/check, steersman/internal/memory, steersman/internal/agent,
            steersman/internal/chip, steersman/internal/perk, steersman/internal/exod, steersman/internal/policy,
            steersman/internal/evidence, steersman/internal/rubric, steersman/internal/vietnam, steersman/internal/matter,
            steersman/internal/constraint, steersman/internal/ledger, steersman/internal/postgres, steersman/internal/sandbox,
            steersman/internal/verdict, steersman/internal/git, steersman/internal/fault, steersman/internal/disk,
            steersman/internal/text, steersman/internal/home, steersman/internal/secret, steersman/internal/progress, steersman/internal/batch]
        drivers:
          list-mode: lax
          files: ["**/internal/{ship,helm,team,verify,install,fleet,cluster,pipeline,demo}/**"]
          deny: *higher
          allow: [
            steersman/internal/ship, steersman/internal/helm, steersman/internal/team, steersman/internal/verify,
            steersman/internal/install, steersman/internal/fleet, steersman/internal/cluster, steersman/internal/pipeline,
            steersman/internal/demo, steersman/internal/task, steersman/internal/receipt, steersman/internal/tracker,
            steersman/internal/guard, steersman/internal/govern, steersman/internal/skill, steersman/internal/recall,
            steersman/internal/automation, steersman/internal/release, steersman/internal/learn, steersman/internal/loop,
            steersman/internal/check, steersman/internal/memory, steersman/internal/agent, steersman/internal/chip,
            steersman/internal/perk, steersman/internal/exod, steersman/internal/policy, steersman/internal/evidence,
            steersman/internal/rubric, steersman/internal/vietnam, steersman/internal/matter, steersman/internal/constraint,
            steersman/internal/ledger, steersman/internal/postgres, steersman/internal/sandbox, steersman/internal/verdict,
            steersman/internal/git, steersman/internal/fault, steersman/internal/disk, steersman/internal/text,
            steersman/internal/home, steersman/internal/secret, steersman/internal/progress, steersman/internal/batch]
        nouns:
          list-mode: lax
          files: ["**/internal/{task,receipt,tracker,guard,govern,skill,recall,automation,release,learn}/**"]
          deny: *higher
          allow: [
            steersman/internal/task, steersman/internal/receipt, steersman/internal/tracker, steersman/internal/guard,
            steersman/internal/govern, steersman/internal/skill, steersman/internal/recall, steersman/internal/automation,
            steersman/internal/release, steersman/internal/learn, steersman/internal/loop, steersman/internal/check,
            steersman/internal/memory, steersman/internal/agent, steersman/internal/chip, steersman/internal/perk,
            steersman/internal/exod, steersman/internal/policy, steersman/internal/evidence, steersman/internal/rubric,
            steersman/internal/vietnam, steersman/internal/matter, steersman/internal/constraint, steersman/internal/ledger,
            steersman/internal/postgres, steersman/internal/sandbox, steersman/internal/verdict, steersman/internal/git,
            steersman/internal/fault, steersman/internal/disk, steersman/internal/text, steersman/internal/home,
            steersman/internal/secret, steersman/internal/progress, steersman/internal/batch]
        engines:
          list-mode: lax
          files: ["**/internal/{loop,check,memory,agent,chip,perk,exod}/**"]
          deny: *higher
          allow: [
            steersman/internal/loop, steersman/internal/check, steersman/internal/memory, steersman/internal/agent,
            steersman/internal/chip, steersman/internal/perk, steersman/internal/exod, steersman/internal/policy,
            steersman/internal/evidence, steersman/internal/rubric, steersman/internal/vietnam, steersman/internal/matter,
            steersman/internal/constraint, steersman/internal/ledger, steersman/internal/postgres, steersman/internal/sandbox,
            steersman/internal/verdict, steersman/internal/git, steersman/internal/fault, steersman/internal/disk,
            steersman/internal/text, steersman/internal/home, steersman/internal/secret, steersman/internal/progress, steersman/internal/batch]
        rules:
          list-mode: lax
          files: ["**/internal/{policy,evidence,rubric,vietnam,matter,constraint}/**"]
          deny: *higher
          allow: [
            steersman/internal/policy, steersman/internal/evidence, steersman/internal/rubric, steersman/internal/vietnam,
            steersman/internal/matter, steersman/internal/constraint, steersman/internal/ledger, steersman/internal/postgres,
            steersman/internal/sandbox, steersman/internal/verdict, steersman/internal/git, steersman/internal/fault,
            steersman/internal/disk, steersman/internal/text, steersman/internal/home, steersman/internal/secret,
            steersman/internal/progress, steersman/internal/batch]
        foundations:
          list-mode: lax
          files: ["**/internal/{ledger,postgres,sandbox,verdict,git}/**"]
          deny: *higher
          allow: [
            steersman/internal/ledger, steersman/internal/postgres, steersman/internal/sandbox, steersman/internal/verdict,
            steersman/internal/git, steersman/internal/fault, steersman/internal/disk, steersman/internal/text,
            steersman/internal/home, steersman/internal/secret, steersman/internal/progress, steersman/internal/batch]
        plumbing:
          list-mode: lax
          files: ["**/internal/{fault,disk,text,home,secret,progress,batch}/**"]
          deny: *higher
          allow: [
            steersman/internal/fault, steersman/internal/disk, steersman/internal/text, steersman/internal/home,
            steersman/internal/secret, steersman/internal/progress, steersman/internal/batch]
        processes:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/sandbox/**", "!**/internal/git/**", "!**/pgtest/**", "!$test"]
          deny: [{pkg: os/exec, desc: start processes with sandbox.Run}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [steersman]
