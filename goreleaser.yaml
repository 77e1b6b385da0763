# `goreleaser release --snapshot --clean` builds everything into dist/. See packaging/README.md.
version: 2
project_name: dfsctl

before:
  hooks:
    - rm -rf packaging/generated
    - env CGO_ENABLED=0 go run -trimpath ./docs/generate packaging/generated

builds:
  - env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X dfsctl/wire.Release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - docs/*.md
      - docs/*/*.md
      - docs/*.svg
      - { src: packaging/generated/man/*, dst: man }
      - { src: packaging/generated/completions/*, dst: completions }
      - { src: packaging/systemd/*, dst: systemd }
      - { src: packaging/scripts/postinstall, dst: systemd, strip_parent: true }
      - { src: packaging/prometheus/alerts.yml, dst: prometheus, strip_parent: true }
      - { src: packaging/grafana/dfsctl.json, dst: grafana, strip_parent: true }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The dfsctl authors
    description: |-
      Distributed file system in one program
      NameNodes, DataNodes, a WebHDFS gateway, and the commands that use and run them.
    section: net
    mtime: "{{ .CommitDate }}"
    scripts:
      postinstall: packaging/scripts/postinstall
      postremove: packaging/scripts/postremove
    contents:
      - { src: packaging/systemd/*, dst: /usr/lib/systemd/system/ }
      - { src: /usr/bin/dfsctl, dst: /usr/sbin/mount.fuse.dfsctl, type: symlink }
      - { src: packaging/needrestart.conf, dst: /etc/needrestart/conf.d/dfsctl.conf, type: config|noreplace }
      - { src: packaging/generated/man/*, dst: /usr/share/man/man1/ }
      - { src: packaging/generated/completions/dfsctl.bash, dst: /usr/share/bash-completion/completions/dfsctl }
      - { src: packaging/generated/completions/dfsctl.fish, dst: /usr/share/fish/vendor_completions.d/dfsctl.fish }
      - { src: packaging/generated/completions/dfsctl.zsh, dst: /usr/share/zsh/vendor-completions/_dfsctl, packager: deb }
      - { src: packaging/generated/completions/dfsctl.zsh, dst: /usr/share/zsh/site-functions/_dfsctl, packager: rpm }
      - { src: packaging/prometheus/alerts.yml, dst: /usr/share/dfsctl/prometheus/alerts.yml }
      - { src: packaging/grafana/dfsctl.json, dst: /usr/share/dfsctl/grafana/dfsctl.json }
      - { src: README.md, dst: /usr/share/doc/dfsctl/README.md }
      - { src: CHANGELOG.md, dst: /usr/share/doc/dfsctl/CHANGELOG.md }
      - { src: docs/*.md, dst: /usr/share/doc/dfsctl/docs/ }
      - { src: docs/start/*.md, dst: /usr/share/doc/dfsctl/docs/start/ }
      - { src: docs/using/*.md, dst: /usr/share/doc/dfsctl/docs/using/ }
      - { src: docs/operating/*.md, dst: /usr/share/doc/dfsctl/docs/operating/ }
      - { src: docs/hdfs/*.md, dst: /usr/share/doc/dfsctl/docs/hdfs/ }
      - { src: docs/reference/*.md, dst: /usr/share/doc/dfsctl/docs/reference/ }
      - { src: docs/internals/*.md, dst: /usr/share/doc/dfsctl/docs/internals/ }
    overrides:
      deb:
        dependencies: [passwd]
      rpm:
        dependencies: [/usr/sbin/useradd]

snapshot:
  version_template: "{{ .Version }}-dev.{{ .ShortCommit }}"

checksum:
  name_template: checksums.txt

# CHANGELOG.md is written for users, and the files in dist/ can be published anywhere.
changelog:
  disable: true
release:
  disable: true
