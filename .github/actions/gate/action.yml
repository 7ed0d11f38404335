name: mcppol
description: Review what a pull request approves, and hold the repository's MCP servers to the lock.

inputs:
  policy:
    description: The organisation's policy, such as MODULE@VERSION@sha256:DIGEST.
    default: ""
  update:
    description: Approve what the servers offer now, in place of judging them, and leave the lock for a pull request.
    default: "false"

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        check-latest: true
        cache: false
    - name: Install mcppol
      shell: bash
      run: go install -C "$GITHUB_ACTION_PATH/../../.." ./cmd/mcppol
    - name: Run mcppol
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        UPDATE: ${{ inputs.update }}
        BASE: ${{ github.event.pull_request.base.sha }}
        # A fork's config is a stranger's, and may not start anything.
        TRUSTED: ${{ !github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository }}
      run: bash "$GITHUB_ACTION_PATH/run.sh"
    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() }}
      with:
        name: mcppol-${{ github.job }}
        path: ${{ runner.temp }}/mcppol/
    # A private repository without Code Security refuses the upload, which says nothing of its servers.
    - uses: github/codeql-action/upload-sarif@v4
      if: ${{ !cancelled() && inputs.update != 'true' && !github.event.pull_request.head.repo.fork }}
      continue-on-error: true
      with:
        sarif_file: ${{ runner.temp }}/mcppol/eval.sarif
