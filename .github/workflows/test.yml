name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      # The other tests need a Unix shell, or Linux's sandbox.
      - run: xargs go test <.ci/portable-packages
      - run: go build -o "$RUNNER_TEMP/bin/" ./cmd/mcppol ./fixtures/server && bash .ci/main-job "$RUNNER_TEMP/bin/mcppol" "$RUNNER_TEMP/bin"
      - if: runner.os == 'Linux'
        run: go test ./...
