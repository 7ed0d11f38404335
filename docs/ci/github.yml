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

env:
  # A fork's config is a stranger's, and may not start anything.
  TRUSTED: ${{ github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository }}

jobs:
  eval:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
      # The upload of SARIF needs this in a private repository.
      actions: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # A pull request is checked out as a merge, whose first parent is its base.
          fetch-depth: 2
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
      - name: Review the lock
        if: github.event_name == 'pull_request'
        # Exit status 1 means that the lock differs, which is for its code owners to judge.
        run: |
          mcppol diff --base HEAD^ --output markdown="$RUNNER_TEMP/review.md" --output html="$RUNNER_TEMP/review.html" || [ $? = 1 ]
      - uses: actions/upload-artifact@v4
        if: github.event_name == 'pull_request'
        with:
          name: review
          path: ${{ runner.temp }}/review.*
      - name: Evaluate
        env:
          MCPPOL_POLICY: ${{ vars.MCPPOL_POLICY }}
          CUE_REGISTRY: ${{ vars.CUE_REGISTRY }}
        run: |
          mcppol eval --trust-config="$TRUSTED" --policy "$MCPPOL_POLICY" \
            --output sarif=mcppol.sarif --output markdown="$GITHUB_STEP_SUMMARY"
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && env.TRUSTED == 'true' && hashFiles('mcppol.sarif') != '' }}
        with:
          sarif_file: mcppol.sarif

  # The token that can comment is kept out of the job that starts servers.
  comment:
    needs: eval
    if: ${{ !cancelled() && github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: review
      - name: Post the review
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file review.md
