version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        wire-imports-nothing-above:
          files: ["${config-path}/wire/**"]
          deny:
            - { pkg: dfsctl/cli, desc: imports run from cli to wire }
            - { pkg: dfsctl/fsck, desc: imports run from fsck to wire }
            - { pkg: dfsctl/node, desc: imports run from node to wire }
            - { pkg: dfsctl/tui, desc: imports run from tui to wire }
        vocabulary-knows-no-transport:
          files: ["${config-path}/wire/*.go"]
          deny:
            - { pkg: dfsctl/wire/rpc, desc: imports run from rpc to wire }
        node-imports-only-wire:
          files: ["${config-path}/node/**"]
          deny:
            - { pkg: dfsctl/cli, desc: imports run from cli to node }
            - { pkg: dfsctl/fsck, desc: fsck is a client of the nodes }
            - { pkg: dfsctl/tui, desc: the TUI is a client of the nodes }
        fsck-imports-only-wire:
          files: ["${config-path}/fsck/**"]
          deny:
            - { pkg: dfsctl/cli, desc: imports run from cli to fsck }
            - { pkg: dfsctl/node, desc: fsck reaches a cluster through the client }
            - { pkg: dfsctl/tui, desc: imports run from tui to fsck }
        tui-imports-only-fsck-and-wire:
          files: ["${config-path}/tui/**"]
          deny:
            - { pkg: dfsctl/cli, desc: imports run from cli to tui }
            - { pkg: dfsctl/node, desc: the TUI reaches a cluster through the client }
        commands-import-no-commands:
          files: ["${config-path}/cli/*/**"]
          list-mode: lax
          allow: [dfsctl/cli/shell, dfsctl/cli/internal/, dfsctl/cli/bench/sweep] # the benchmark of the peers shares the last
          deny:
            - { pkg: dfsctl/cli/, desc: work that commands share belongs in cli/internal }
        deciders-do-no-io:
          files: ["${config-path}/node/namespace/**", "${config-path}/node/replicas/**", "${config-path}/node/placement/**", "${config-path}/node/table/**", "!$test"]
          deny:
            - { pkg: os$, desc: these packages decide; their callers do the I/O }
            - { pkg: net$, desc: these packages decide; their callers do the I/O }
            - { pkg: dfsctl/node/disk, desc: these packages decide; their callers do the I/O }
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
