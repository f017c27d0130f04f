name: agentgate
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  issue_comment:
  merge_group:
permissions:
  contents: read
  pull-requests: write # to comment
  actions: write # to re-run the check after an approval
jobs:
  agentgate:
    if: >-
      github.event_name != 'issue_comment' || contains(github.event.comment.body, '/agentgate') ||
      contains(github.event.changes.body.from, '/agentgate')
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/agentgate@VERSION
