package approval_test

import (
	"slices"
	"testing"

	"agentgate/internal/approval"
	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/policy"
)

func newChange(subject model.Subject, grant model.Grant) model.Change {
	change := model.NewChange(subject, "", model.StatusModified)
	change.AddGrant(grant.Rule+grant.Tool+grant.Setting+grant.Mode, grant)
	return change
}

// newApproval returns an approval of every grant in the changes.
func newApproval(changes ...model.Change) approval.Approval {
	ids := approval.IDs{}
	for _, change := range changes {
		ids[change.Grants[0].ID] = true
	}
	return approval.Approval{Decision: approval.Decision{Login: "al", Covers: ids}, Shown: ids}
}

var (
	rootSession = model.NewSessionSubject(".")
	agentA      = model.Subject{Kind: model.KindAgent, Name: "a", Scope: "."}
	bashTool    = model.Grant{Kind: model.GrantTool, Tool: "Bash", Capability: model.CapabilityShell}
	fetchTool   = model.Grant{Kind: model.GrantTool, Tool: "WebFetch", Capability: model.CapabilityNetwork}
)

func TestBaseGrantsInvalidateOnlyTheApprovalsThatTheyExtend(t *testing.T) {
	const shell, write, mcp = model.CapabilityShell, model.CapabilityWrite, model.CapabilityMCP
	inSession := func(grant model.Grant) model.Change { return newChange(rootSession, grant) }
	addAllow := func(rule string, capability model.Capability) model.Change {
		return inSession(model.Grant{Kind: model.GrantPermission, Rule: rule, Capability: capability})
	}
	removeDeny := func(rule string, capability model.Capability) model.Change {
		return inSession(model.Grant{Kind: model.GrantGuard, Rule: rule, Capability: capability})
	}
	changeSetting := func(name string, effect model.Effect) model.Change {
		return inSession(
			model.Grant{Kind: model.GrantSetting, Setting: name, Capability: model.RiskyCapabilities, Effect: effect},
		)
	}
	changeServer := func(name string) model.Change {
		server := &model.Program{Kind: model.ProgramMCPServer, Name: name}
		return inSession(model.Grant{Kind: model.GrantProgram, Capability: mcp, Program: server})
	}
	inScope := func(scope string, change model.Change) model.Change {
		change.Scope = scope
		return change
	}
	allowGit := addAllow("Bash(git:*)", shell)
	denyPush := removeDeny("Bash(git push:*)", shell)
	shellForA := newChange(agentA, bashTool)
	agentB := model.Subject{Kind: model.KindAgent, Name: "b", Scope: "."}
	bypass := inSession(model.Grant{Kind: model.GrantPermission, Mode: "bypassPermissions", Capability: shell | write})
	removeSandbox := changeSetting("sandbox.enabled", model.EffectLosesGuard)

	for name, test := range map[string]struct {
		approved, fromBase model.Change
		invalidates        bool
	}{
		"a deny rule within the allow rule":   {allowGit, denyPush, true},
		"an allow rule around the deny rule":  {denyPush, allowGit, true},
		"a deny rule with a leading wildcard": {allowGit, removeDeny("Bash(* --force)", shell), true},
		"a deny rule for another command":     {allowGit, removeDeny("Bash(curl:*)", shell), false},
		"a deny rule for another tool":        {allowGit, removeDeny("Edit(.env)", write), false},
		"path rules":                          {addAllow("Edit(src/**)", write), removeDeny("Edit(.env)", write), true},
		"two allow rules":                     {allowGit, addAllow("Bash(git push:*)", shell), false},
		"a tool and an ordinary allow rule":   {shellForA, addAllow("Bash(make lint)", shell), false},
		"a tool and a mode":                   {shellForA, bypass, true},
		"a tool and a deny rule":              {shellForA, denyPush, true},
		"a shell and the sandbox":             {shellForA, removeSandbox, true},
		"another tool and the sandbox":        {newChange(agentA, fetchTool), removeSandbox, false},
		"an environment variable":             {shellForA, changeSetting("env.PROJECT", model.EffectOrdinary), false},
		"a tool of the same agent":            {shellForA, newChange(agentA, fetchTool), true},
		"a tool of another agent":             {shellForA, newChange(agentB, fetchTool), false},
		"an agent under the session's rule":   {allowGit, shellForA, false},
		"a tool of the session":               {allowGit, inSession(bashTool), true},
		"the allowed server":                  {addAllow("mcp__db", mcp), changeServer("db"), true},
		"another server":                      {addAllow("mcp__db", mcp), changeServer("docs"), false},
		"an outer scope":                      {inScope("svc", allowGit), denyPush, true},
		"a sibling scope":                     {inScope("svc", allowGit), inScope("svc2", denyPush), false},
	} {
		p := policy.Default(builtin.Engine().NewPolicySchema())
		approved, fromBase := []model.Change{test.approved}, []model.Change{test.fromBase}
		a := newApproval(test.approved)
		a.ApplyComparison(p, approval.Comparison{Merged: fromBase, Base: fromBase, Current: approved})
		status := approval.ComputeStatus(approved, p, []approval.Approval{a})
		if invalidated := len(status.Invalidated) > 0; invalidated != test.invalidates {
			t.Errorf("%s: invalidated is %t", name, invalidated)
		}
	}
}

func TestABaseGrantThatAllowsMoreWithThePullRequestInvalidates(t *testing.T) {
	p := policy.Default(builtin.Engine().NewPolicySchema())
	approved := newChange(agentA, fetchTool)
	guard := model.Grant{Kind: model.GrantGuard, Rule: "Bash(curl:*)", Capability: model.CapabilityShell}
	onBase := newChange(rootSession, guard)
	guard.Example = "Bash(curl example.com)"
	a := newApproval(approved)
	a.ApplyComparison(p, approval.Comparison{
		Merged:  []model.Change{newChange(rootSession, guard)},
		Base:    []model.Change{onBase},
		Current: []model.Change{approved},
	})
	if status := approval.ComputeStatus([]model.Change{approved}, p, []approval.Approval{a}); len(status.Pending) != 1 {
		t.Errorf("pending grants: %v", status.Pending)
	}
}

func TestGrantsOfOneAgentCombineInAGroupOnlyIfAnApproverSawBoth(t *testing.T) {
	p := policy.Default(builtin.Engine().NewPolicySchema())
	lower, upper := []model.Change{newChange(agentA, bashTool)}, []model.Change{newChange(agentA, fetchTool)}
	group := slices.Concat(lower, upper)
	carry := func(member, others []model.Change) []approval.Approval {
		comparison := approval.GroupComparison{Member: member, Others: others, Shown: newApproval(group...).Shown}
		return approval.CarryIntoGroup(p, []approval.Approval{newApproval(member...)}, comparison)
	}
	for name, test := range map[string]struct {
		unseenByUpper []model.Change
		pendingCount  int
	}{
		"stacked":     {nil, 0},
		"independent": {lower, 2},
	} {
		status := approval.ComputeStatus(group, p, slices.Concat(carry(lower, upper), carry(upper, test.unseenByUpper)))
		if len(status.Pending) != test.pendingCount {
			t.Errorf("%s: %d grants are pending, expected %d", name, len(status.Pending), test.pendingCount)
		}
	}
}
