package claude

import (
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/rules"
)

var pluginStrayFile = &rules.Rule{
	ID:         "plugin-stray-file",
	Group:      rules.GroupLoading,
	Severities: []model.Severity{rules.Warning, rules.Error},
	Summary:    "A plugin's README or unparsable file, which loads as an agent with every tool.",
	Explanation: "In a plugin, every Markdown file under `agents` becomes an agent. One without usable frontmatter " +
		"loads under its file name with every tool. It is an error where the file lists tools, since it was meant " +
		"to be limited.",
	Bad: `-- kit/.claude-plugin/plugin.json --
{"name": "kit"}
-- kit/agents/README.md --
# Our agents`,
	Good: `-- kit/.claude-plugin/plugin.json --
{"name": "kit"}
-- kit/README.md --
# Our agents`,
	Checks: []rules.Check{agentCheck(checkUnintendedAgentFile)},
}

func checkUnintendedAgentFile(in *agentInput) {
	problem := in.File.Broken
	if problem == nil || len(in.listTruncatedKeys()) > 0 {
		return
	}
	name := display.Quote(in.File.Name)
	if !in.File.IsIntendedAsAgent() {
		in.Report(problem.Span, "",
			"This file loads as the agent %s, with every tool. Move it out of the plugin's agents directory.",
			name)
		return
	}
	severity := rules.Warning
	if keys := discovery.ListIntendedKeys(in.Source, in.Frontmatter); keys["tools"] || keys["disallowedtools"] {
		severity = rules.Error
	}
	finding := in.ReportAs(severity, problem.Span, "",
		"This file loads as %s with every tool and none of its fields, because %s.",
		name, problem.Cause)
	addFix(finding, quoteValueTitle, in.quoteInvalidValues()...)
}
