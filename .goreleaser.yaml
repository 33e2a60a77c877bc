version: 2
project_name: steer

before:
  hooks:
    - rm -rf build
    - go run ./packaging/manual build
    - gzip -9nr build/man

builds:
  - main: ./cmd/steer
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X steersman/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*
      - {src: build/man/*, dst: man}
      - {src: build/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    maintainer: The Steersman authors
    description: Hand work to coding agents, and trust the word "done"
    license: MIT
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    contents:
      - {src: build/man/*, dst: /usr/share/man/man1/}
      - {src: build/completions/steer.bash, dst: /usr/share/bash-completion/completions/steer}
      - {src: build/completions/_steer, dst: /usr/share/zsh/vendor-completions/_steer}
      - {src: build/completions/steer.fish, dst: /usr/share/fish/vendor_completions.d/steer.fish}
      - {src: LICENSE, dst: /usr/share/doc/steer/copyright}
      - {src: docs/*, dst: /usr/share/doc/steer/}

snapshot:
  version_template: "0.0.0+{{ .ShortCommit }}"

changelog:
  disable: true
