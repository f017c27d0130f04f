name: Record the newest releases
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  record:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        provider: [claude, codex, copilot, opencode, gemini]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Allow the recorder's network namespace
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: List the differences
        shell: bash
        run: .ci/record-release ${{ matrix.provider }} | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: recordings-${{ matrix.provider }}
          path: internal/dev/probe/testdata
