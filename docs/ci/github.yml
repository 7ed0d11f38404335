# Save as .github/workflows/mcppol.yml, and set these variables for the organisation:
#   MCPPOL_SOURCE, MCPPOL_COMMIT  the git URL of your clone of mcppol, and the commit to build
#   MCPPOL_POLICY, CUE_REGISTRY   your bundle, as MODULE@VERSION@sha256:DIGEST, and its registry
name: mcppol

on:
  pull_request:
  # A server can change without a commit.
  schedule:
    - cron: "17 5 * * *"

permissions:
  contents: read

jobs:
  eval:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    env:
      # A fork's config is a stranger's, and may not start anything.
      TRUSTED: ${{ github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - name: Install mcppol
        env:
          MCPPOL_SOURCE: ${{ vars.MCPPOL_SOURCE }}
          MCPPOL_COMMIT: ${{ vars.MCPPOL_COMMIT }}
        working-directory: ${{ runner.temp }}
        run: |
          git clone --quiet "$MCPPOL_SOURCE" mcppol
          git -C mcppol checkout --quiet "$MCPPOL_COMMIT"
          go install -C mcppol ./cmd/mcppol
      - name: Evaluate
        env:
          MCPPOL_POLICY: ${{ vars.MCPPOL_POLICY }}
          CUE_REGISTRY: ${{ vars.CUE_REGISTRY }}
        run: |
          mcppol eval --config mcppol.cue --trust-config="$TRUSTED" --policy "$MCPPOL_POLICY" --require rug-pull \
            --output sarif=mcppol.sarif --output markdown="$GITHUB_STEP_SUMMARY"
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && env.TRUSTED == 'true' && hashFiles('mcppol.sarif') != '' }}
        with:
          sarif_file: mcppol.sarif
