# Save as .github/workflows/mcppol.yml. In both places, put your copy of mcppol for OWNER/mcppol, and a commit of it for COMMIT.
name: mcppol

on:
  pull_request:
  # A server can change without a commit.
  schedule:
    - cron: "17 5 * * *"

jobs:
  gate:
    runs-on: ubuntu-latest
    permissions: {contents: read, security-events: write, actions: read}
    steps:
      - uses: actions/checkout@v5
        # A pull request is checked out as a merge, whose first parent is its base.
        with: {persist-credentials: false, fetch-depth: 2}
      - uses: OWNER/mcppol/.github/actions/gate@COMMIT
        with: {policy: ""}

  update:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: OWNER/mcppol/.github/actions/gate@COMMIT
        with: {policy: "", update: true}

  # The token that can write is kept out of the jobs that start servers.
  offer:
    needs: update
    runs-on: ubuntu-latest
    permissions: {contents: write, pull-requests: write}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: {name: mcppol-update, path: "${{ runner.temp }}/update"}
      - env: {GH_TOKEN: "${{ github.token }}"}
        run: |
          cp "$RUNNER_TEMP/update/mcppol.lock.json" . 2>/dev/null || exit 0
          git -c user.name=mcppol -c user.email=mcppol@invalid commit --message "Approve updates to MCP servers" mcppol.lock.json
          git push --force origin HEAD:refs/heads/mcppol-updates
          gh pr create --head mcppol-updates --title "Approve updates to MCP servers" --body-file "$RUNNER_TEMP/update/review.md" ||
            gh pr edit mcppol-updates --body-file "$RUNNER_TEMP/update/review.md"
