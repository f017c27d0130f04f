name: agentgate
description: Review changes to coding agents' configuration, and block new grants until someone approves them.
branding: {icon: shield, color: blue}

inputs:
  org-policy:
    description: The text of the organisation's agentgate.yml, such as the value of an organisation variable.
    default: ""
  teams-token:
    description: A token that may read the organisation's members. Needed only where policy names teams as approvers.
    default: ""

outputs:
  verdict:
    description: One of pass, needs-approval, fail and incomplete. It is empty for a job that a comment started.
    value: ${{ steps.review.outputs.verdict }}

runs:
  using: composite
  steps:
    - name: Install agentgate
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: |
        "$GITHUB_ACTION_PATH/deploy/install.sh" "$RUNNER_TEMP/agentgate" \
          "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download"

    - name: Review
      id: review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ github.token }}
        AGENTGATE_TEAMS_TOKEN: ${{ inputs.teams-token }}
        ORG_POLICY: ${{ inputs.org-policy }}
      run: |
        if [ -n "$ORG_POLICY" ]; then
          export AGENTGATE_ORG_POLICY=$RUNNER_TEMP/agentgate/org-policy.yml
          printf '%s\n' "$ORG_POLICY" >"$AGENTGATE_ORG_POLICY"
        fi
        "$RUNNER_TEMP/agentgate/agentgate" action
