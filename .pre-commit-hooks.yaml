# pre-commit's golang language would run `go install ./...`, which also builds the development tools.
- id: agentgate
  name: agentgate
  description: Find mistakes in Claude Code's agents, skills, plugins and settings.
  entry: deploy/pre-commit.sh
  language: script
  files: |
    (?ix)
      (^|/)(\.claude|\.claude-plugin|hooks)/
    | (^|/)(agents|skills|commands)/.*\.md$
    | (^|/)(\.mcp|\.lsp|settings)\.json$
    | ^\.github/(agentgate\.yml|workflows/.*\.ya?ml)$
  # What an agent can do also depends on files that the commit does not touch.
  pass_filenames: false
