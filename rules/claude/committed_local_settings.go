package claude

import (
	"path"

	"agentgate/internal/model"
	"agentgate/rules"
)

var committedLocalSettings = &rules.Rule{
	ID:         "committed-local-settings",
	Group:      rules.GroupPermissions,
	Severities: []model.Severity{rules.Warning},
	Summary:    "`settings.local.json` is tracked by git.",
	Explanation: "Claude Code writes each \"don't ask again\" answer to this file. Once it is committed, one " +
		"person's approvals apply to everyone who clones the repository. An untracked or ignored file is left alone.",
	Bad: `-- .claude/settings.local.json --
{"permissions": {"allow": ["Bash(make test)"]}}`,
	Good: `-- .claude/settings.json --
{"permissions": {"allow": ["Bash(make test)"]}}`,
	Checks: []rules.Check{settingsFileCheck(checkLocalSettings)},
}

func checkLocalSettings(in *settingsFileInput) {
	if path.Base(in.Settings.At) == "settings.local.json" && in.project.IsTracked(in.Settings.At) {
		in.Report(in.Settings.Source.LineAt(0), "",
			"This file holds one person's approvals, but it is committed, so they apply to everyone. Move what the "+
				"team needs to `settings.json`, then run `git rm --cached` on it and add it to `.gitignore`.")
	}
}
