package rules

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/secret"
)

var secretRule = &Rule{
	ID:         "secret",
	Group:      GroupSafety,
	Severities: []model.Severity{Error},
	Summary:    "A literal credential.",
	Explanation: "Anyone who can read the repository can use it, and it stays in the history. agentgate masks it " +
		"wherever it shows or stores the line. Placeholders and `${VARIABLES}` are left alone. " +
		"This rule reads agents, skills, commands, JSON files and instruction files, and cannot be suppressed.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
mcpServers:
  - db:
      command: db-mcp
      env:
        DB_API_KEY: 9f2c41d7b8e35a60c7d1
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
mcpServers:
  - db:
      command: db-mcp
      env:
        DB_API_KEY: ${DB_API_KEY}
---
Review the change.`,
	Keywords: secret.ListKeywords(),
	Checks:   []Check{documentCheck(checkSecrets)},
}

func checkSecrets(in *documentInput) {
	scannedEnd := 0
	for keyword := range in.FilterKeywords(in.File, in.Keywords) {
		if keyword.Start < scannedEnd {
			continue
		}
		lines := in.File.LineAt(keyword.Start)
		endsWithJSONKey := strings.HasSuffix(strings.TrimSpace(lines.Text()), `":`)
		if endsWithJSONKey || strings.Contains(lines.Text(), "PRIVATE KEY") {
			// The value starts on the next line.
			lines.End = in.File.LineAt(min(lines.End+len("\r\n"), len(in.File.Text))).End
		}
		in.reportSecrets(lines)
		scannedEnd = lines.End
	}
}

func (in *documentInput) reportSecrets(within model.Span) {
	for _, match := range secret.Find(within.Text()) {
		span := within.File.Span(within.Start+match.Start, within.Start+match.End)
		in.Report(span, model.Digest(span.Text()),
			"This looks like %s. Revoke it, and read it from the environment with `${NAME}`.",
			match.Kind)
	}
}
