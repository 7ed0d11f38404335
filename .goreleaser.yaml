version: 2
project_name: mcppol

builds:
  - main: ./cmd/mcppol
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X mcppol.dev/mcppol/cmd/mcppol/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [README.md, docs/*.md, docs/ci/*.yml]
    format_overrides:
      - goos: windows
        formats: [zip]

nfpms:
  - formats: [deb]
    maintainer: The mcppol project
    description: Holds MCP servers and hosts to their word
    section: devel
    recommends: [git]

checksum:
  name_template: checksums.txt

changelog:
  # docs/upgrading.md is the changelog.
  disable: true
