version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - errorlint
    - forcetypeassert
    - gocritic
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred Close is of something that was only read, or is being thrown away.
      - linters: [errcheck]
        source: "defer .*(Close|RemoveAll)\\("
      # Tests and fixtures run the programs and read the files that they are told to.
      - linters: [gosec, noctx]
        path: (_test\.go$|^fixtures/)
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
