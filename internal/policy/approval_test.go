package policy

import (
	"testing"

	"agentgate/internal/model"
)

func TestRequiresApproval(t *testing.T) {
	newToolGrant := func(capability model.Capability, risk model.Risk) model.Grant {
		return model.Grant{Kind: model.GrantTool, Capability: capability, Risk: risk}
	}
	newRuleGrant := func(rule string, risk model.Risk) model.Grant {
		return model.Grant{Kind: model.GrantPermission, Rule: rule, Risk: risk}
	}
	newProgramGrant := func(kind model.ProgramKind, host string) model.Grant {
		return model.Grant{Kind: model.GrantProgram, Program: &model.Program{Kind: kind, Host: host}, Risk: high}
	}
	newSettingGrant := func(name, plugin string) model.Grant {
		return model.Grant{Kind: model.GrantSetting, Setting: name, Plugin: plugin, Risk: normal}
	}
	const (
		tests = "{preapproved: {rules: Bash(npm test:*)}}"
		hosts = "{preapproved: {mcp-hosts: '*.example.com'}}"
	)
	for name, c := range map[string]struct {
		approval string
		grant    model.Grant
		expected bool
	}{
		"a shell":                {"{}", newToolGrant(model.CapabilityShell, normal), true},
		"a reading tool":         {"{}", newToolGrant(model.CapabilityRead, routine), false},
		"a routine rule":         {"{}", newRuleGrant("Bash(ls:*)", routine), false},
		"a grant with no risk":   {"{min-risk: high}", newRuleGrant("Bash", ""), true},
		"reading, by capability": {"{capabilities: read}", newToolGrant(model.CapabilityRead, routine), true},
		"reading, by risk":       {"{min-risk: routine}", newToolGrant(model.CapabilityRead, routine), true},
		"another capability":     {"{capabilities: shell}", newToolGrant(model.CapabilityWrite, normal), false},
		"a rule, by capability":  {"{capabilities: write}", newRuleGrant("Bash(make)", normal), true},
		"below the lowest risk":  {"{min-risk: high}", newRuleGrant("Bash(make)", normal), false},
		"at the lowest risk":     {"{min-risk: high}", newRuleGrant("Bash", high), true},
		"a policy relaxation":    {"{min-risk: high}", model.Grant{Kind: model.GrantPolicy, Risk: normal}, true},
		"the same rule":          {tests, newRuleGrant("Bash(npm test *)", normal), false},
		"a narrower rule":        {tests, newRuleGrant("Bash(npm test --watch)", normal), false},
		"a wider rule":           {tests, newRuleGrant("Bash(npm:*)", high), true},
		"a longer word":          {tests, newRuleGrant("Bash(npm test*)", normal), true},
		"a lost deny":            {tests, model.Grant{Kind: model.GrantGuard, Rule: "Bash(npm test:*)", Risk: high}, true},
		"a host":                 {hosts, newProgramGrant(model.ProgramMCPServer, "MCP.example.com:8443"), false},
		"a similar host":         {hosts, newProgramGrant(model.ProgramMCPServer, "mcp.example.com.example.org"), true},
		"a host with a variable": {hosts, newProgramGrant(model.ProgramMCPServer, "${ANY}.example.com"), true},
		"a local server":         {"{preapproved: {mcp-hosts: '*'}}", newProgramGrant(model.ProgramMCPServer, ""), true},
		"a hook at that host":    {hosts, newProgramGrant(model.ProgramHook, "mcp.example.com"), true},
		"a plugin":               {"{preapproved: {plugins: '*@acme'}}", newSettingGrant("enabledPlugins", "kit@acme"), false},
		"another marketplace":    {"{preapproved: {plugins: '*@acme'}}", newSettingGrant("enabledPlugins", "kit@b"), true},
		"a variable":             {"{preapproved: {env: OTEL_*}}", newSettingGrant("env.OTEL_LEVEL", ""), false},
		"no variable":            {"{preapproved: {env: '*'}}", newSettingGrant("sandbox.enabled", ""), true},
	} {
		if actual := resolvePolicy(t, "approval: "+c.approval).RequiresApproval(c.grant); actual != c.expected {
			t.Errorf("%s: RequiresApproval returned %v", name, actual)
		}
	}
}

const (
	routine = model.RiskRoutine
	normal  = model.RiskNormal
	high    = model.RiskHigh
)

func TestParseHost(t *testing.T) {
	for _, address := range []string{
		"https://A.example.:8443/x", "https://user:b.example@a.example", `https://a.example\@b.example`,
		"https:a.example", "https://a.example/%zz", "https://%61.example?x", "${URL:-https://a.example}/x",
	} {
		if actual := model.ParseHost(address); actual != "a.example" {
			t.Errorf("%s: got %q", address, actual)
		}
	}
}
