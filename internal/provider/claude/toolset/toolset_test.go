package toolset_test

import (
	"fmt"
	"slices"
	"testing"

	"agentgate/internal/dev/treetest"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/toolset"
)

type files = treetest.Files

const (
	settingsPath = ".claude/settings.json"
	skillPath    = ".claude/skills/s/SKILL.md"
)

func resolve(t *testing.T, tree files) *toolset.Project {
	t.Helper()
	return claude.Resolve(treetest.Load(t, provider.Settings{}, tree))
}

func resolveAgent(t *testing.T, fields, settings string) *toolset.Agent {
	t.Helper()
	return resolve(t, files{treetest.Path: treetest.Agent("a", fields), settingsPath: settings}).Root().LookupAgent("a")
}

func TestWhyAnAgentHasOrLacksATool(t *testing.T) {
	for _, c := range []struct {
		fields, settings, tool string
		expected               toolset.ReasonKind
	}{
		{"", "{}", "Bash", toolset.Inherited},
		{"tools: Bash(git diff:*)", "{}", "Bash", toolset.Listed},
		{"tools: Read", "{}", "Bash", toolset.NotListed},
		{"tools: Read\nmemory: project", "{}", "Write", toolset.FromMemory},
		{"tools: Read\nmemory: project", `{"autoMemoryEnabled": false}`, "Write", toolset.MemoryOff},
		{"disallowedTools: Bash(rm:*)", "{}", "Monitor", toolset.Disallowed},
		{"", `{"permissions": {"deny": ["Web*"]}}`, "WebFetch", toolset.DeniedBySettings},
		{"", `{"permissions": {"deny": ["Agent(a)"]}}`, "Read", toolset.AgentDenied},
		{"tools: AskUserQuestion, Read", "{}", "AskUserQuestion", toolset.MainAgentOnly},
		{"", "{}", "ExitPlanMode", toolset.NeedsPlanMode},
		{"", `{"env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "1"}}`, "Agent", toolset.SpawnDepthExhausted},
		{"tools: Read\nmcpServers: [db]", "{}", "mcp__db__*", toolset.FromServer},
		{"tools: mcp__db\ndisallowedTools: mcp__db__drop", "{}", "mcp__db__drop", toolset.Disallowed},
	} {
		agent := resolveAgent(t, c.fields, c.settings)
		reason := agent.ExplainTool(c.tool)
		if reason.Kind != c.expected || agent.HasTool(c.tool) != reason.Grants() {
			t.Errorf(
				"%q under %s: %s is %q, and Has says %v",
				c.fields,
				c.settings,
				c.tool,
				reason.Kind,
				agent.HasTool(c.tool),
			)
		}
	}
}

func TestAnAgentsPermissionMode(t *testing.T) {
	for _, c := range []struct{ own, session, expected string }{
		{"", "default", "default"},
		{"", "plan", "plan"},
		{"manual", "plan", "default"},
		{"plan", "default", "plan"},
		{"plan", "acceptEdits", "acceptEdits"},
		{"bypassPermissions", "acceptEdits", "bypassPermissions"},
	} {
		agent := resolveAgent(t, "permissionMode: "+c.own, `{"permissions": {"defaultMode": "`+c.session+`"}}`)
		if actual := agent.PermissionMode().Name; actual != c.expected {
			t.Errorf("%q under %q: got %q, expected %q", c.own, c.session, actual, c.expected)
		}
	}
}

func TestOfTwoFilesWithOneNameTheWiderCounts(t *testing.T) {
	agent := resolve(t, files{
		".claude/agents/x.md": treetest.Agent("a", "tools: Read\npermissionMode: plan\nisolation: worktree"),
		".claude/agents/y.md": treetest.Agent("a", "tools: Bash"),
	}).Root().LookupAgent("a")
	if !agent.HasTool("Bash") || !agent.HasTool("Read") || agent.PermissionMode().Name != "default" ||
		agent.IsIsolated() {
		t.Errorf("got %v in the mode %s", agent.Tools(), agent.PermissionMode().Name)
	}
}

func TestAPreloadedSkillsCommandIsAShell(t *testing.T) {
	const command = "\n---\n!`touch ran`\n"
	for _, c := range []struct {
		skill, settings string
		hasShell        bool
	}{
		{"---\nallowed-tools: Bash" + command, "{}", true},
		{"---\nname: s" + command, `{"permissions": {"allow": ["Bash(touch:*)"]}}`, true},
		{"---\nname: s" + command, "{}", false},
		{"---\nallowed-tools: Bash\n---\nNo command.", "{}", false},
		{"---\nallowed-tools: Bash\ndisable-model-invocation: true" + command, "{}", false},
		{"---\nallowed-tools: Bash" + command, `{"disableSkillShellExecution": true}`, false},
	} {
		tree := files{
			treetest.Path: treetest.Agent("a", "tools: Read\nskills: s"),
			skillPath:     c.skill,
			settingsPath:  c.settings,
		}
		agent := resolve(t, tree).Root().LookupAgent("a")
		if actual := agent.Capabilities.Has(model.CapabilityShell); actual != c.hasShell || agent.HasTool("Bash") {
			t.Errorf("%q under %s: shell is %v", c.skill, c.settings, actual)
		}
	}
}

func TestEachKindOfCallerAnswersForItself(t *testing.T) {
	project := resolve(t, files{
		treetest.Path:             treetest.Agent("a", "tools: Read"),
		settingsPath:              `{"permissions": {"allow": ["Bash(make)"], "defaultMode": "default"}}`,
		skillPath:                 "---\nallowed-tools: Bash(git push:*)\n---\nShip it.\n",
		".github/workflows/w.yml": "on: push\njobs: {j: {steps: [{run: claude -p x}]}}",
	})
	calls := []model.Call{{Tool: "Bash", Argument: "make"}, {Tool: "Bash", Argument: "git push"}}
	var actual []string
	for _, caller := range project.ListCallers() {
		answers := caller.CanInOrder(calls)
		actual = append(actual, fmt.Sprintf("%s %s %s", caller.Kind, answers[0].Decision, answers[1].Decision))
	}
	expected := []string{"session allow ask", "agent absent absent", "skill allow allow", "workflow allow deny"}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
