# The GitHub App's manifest. `agentgate serve` registers the App from this file
# and adds the addresses; `agentgate doctor` compares a registered App with it.
name: agentgate
description: Shows what coding agents can really do before and after a pull request.
public: false

default_permissions:
  checks: write         # post the check, and receive its Re-run and Approve buttons
  contents: read        # read configuration, policy and branch protection, and receive pushes
  issues: read          # receive comment commands, which GitHub sends as issue events
  members: read         # tell whether an approver is in a team that policy names
  merge_queues: read    # learn that a merge queue needs the check
  metadata: read        # ask what a person may do in a repository, and read its rulesets
  pull_requests: write  # comment, react, suggest fixes and request reviews
  statuses: write       # never used, but GitHub offers only Apps that have it as a required check's source

default_events:
  - check_run
  - check_suite
  - issue_comment
  - merge_group
  - pull_request
  - pull_request_review
  - push
  - repository
