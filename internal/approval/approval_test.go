package approval_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgate/internal/approval"
	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/policy"
)

func parseIDs(list string) approval.IDs {
	set := approval.IDs{}
	for id := range strings.FieldsSeq(list) {
		set[id] = true
	}
	return set
}

func formatIDs(set approval.IDs) string { return strings.Join(slices.Sorted(maps.Keys(set)), " ") }

// newChanges has two grants that need approval, and one that does not.
func newChanges() []model.Change {
	return []model.Change{{Grants: []model.Grant{
		{ID: "shell", Kind: model.GrantTool, Capability: model.CapabilityShell, Risk: model.RiskNormal},
		{ID: "write", Kind: model.GrantTool, Capability: model.CapabilityWrite, Risk: model.RiskNormal},
		{ID: "read", Kind: model.GrantTool, Capability: model.CapabilityRead, Risk: model.RiskRoutine},
	}}}
}

// newApprovalWithExcess returns an approval of everything that was shown, after which the change gained the excess grants.
func newApprovalWithExcess(login, shown string, excessIDs ...string) approval.Approval {
	a := approval.Approval{Decision: approval.Decision{Login: login, Covers: parseIDs(shown)}, Shown: parseIDs(shown)}
	for _, id := range excessIDs {
		a.Excess = append(a.Excess, approval.ExcessGrant{ID: id, Message: id})
	}
	return a
}

func TestComputeStatus(t *testing.T) {
	inTeam := newApprovalWithExcess("bo", "shell write")
	inTeam.Teams = []string{"acme/security"}
	unverifiable := newApprovalWithExcess("al", "shell write")
	unverifiable.Unverifiable = true
	security := policy.ApproverGroup{Capabilities: model.CapabilityShell, From: []string{"acme/security"}}
	al := policy.ApproverGroup{Capabilities: model.CapabilityShell, From: []string{"al"}}

	for name, test := range map[string]struct {
		approvals []approval.Approval
		groups    []policy.ApproverGroup
		expected  string
	}{
		"nothing approved": {expected: "pending [shell write]"},
		"all approved": {
			approvals: []approval.Approval{newApprovalWithExcess("al", "shell write read")},
			expected:  "pending []; al approved [shell write]",
		},
		"a separate grant leaves the approval valid": {
			approvals: []approval.Approval{newApprovalWithExcess("al", "shell", "write")},
			expected:  "pending [write]; al approved [shell]",
		},
		"a limit is removed": {
			approvals: []approval.Approval{newApprovalWithExcess("al", "shell write", "sandbox")},
			expected:  "pending [shell write]; al invalidated [sandbox]",
		},
		"a grant that was shown has grown": {
			approvals: []approval.Approval{newApprovalWithExcess("al", "shell write", "shell")},
			expected:  "pending [shell write]; al invalidated [shell]",
		},
		"approved again after an invalidation": {
			approvals: []approval.Approval{newApprovalWithExcess("al", "shell write", "sandbox"), newApprovalWithExcess("bo", "shell write")},
			expected:  "pending []; bo approved [shell write]",
		},
		"the approved commit is gone": {
			approvals: []approval.Approval{unverifiable},
			expected:  "pending [shell write]; al invalidated []",
		},
		"nobody saw both": {
			approvals: []approval.Approval{newApprovalWithExcess("al", "shell", "write"), newApprovalWithExcess("bo", "write", "shell")},
			expected:  "pending [shell]; bo approved [write]",
		},
		"not in the group": {
			approvals: []approval.Approval{newApprovalWithExcess("al", "shell write")},
			groups:    []policy.ApproverGroup{security},
			expected:  "pending [shell]; al approved [write]",
		},
		"one of two groups": {
			approvals: []approval.Approval{inTeam},
			groups:    []policy.ApproverGroup{security, al},
			expected:  "pending [shell]; bo approved [shell write]",
		},
		"both groups": {
			approvals: []approval.Approval{inTeam, newApprovalWithExcess("AL", "shell")},
			groups:    []policy.ApproverGroup{security, al},
			expected:  "pending []; bo approved [shell write]; AL approved [shell]",
		},
	} {
		p := policy.Default(builtin.Engine().NewPolicySchema())
		p.Approvers = test.groups
		status := approval.ComputeStatus(newChanges(), p, test.approvals)
		actual := fmt.Sprint("pending ", status.Pending)
		for _, record := range status.Approvals {
			actual += fmt.Sprintf("; %s approved %v", record.By, record.GrantIDs)
		}
		for _, invalidation := range status.Invalidated {
			actual += fmt.Sprintf("; %s invalidated %v", invalidation.By, invalidation.Causes)
		}
		if actual != test.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, test.expected)
		}
	}
}

func TestEvaluate(t *testing.T) {
	p := policy.Default(builtin.Engine().NewPolicySchema())
	status := approval.ComputeStatus(newChanges(), p, nil)
	for name, test := range map[string]struct {
		request           approval.Request
		covers, rejection string
	}{
		"a colleague":        {approval.Request{Login: "al"}, "read shell write", ""},
		"the author":         {approval.Request{Login: "Author"}, "", "their own pull request"},
		"pushed one":         {approval.Request{Login: "al", Authored: parseIDs("shell")}, "read write", "counts for the rest"},
		"pushed all pending": {approval.Request{Login: "al", Authored: parseIDs("shell write")}, "", "2 new grants that they pushed"},
		"pushed a routine":   {approval.Request{Login: "al", Authored: parseIDs("read")}, "shell write", ""},
		"an admin's own, by button": {
			approval.Request{Login: "author", IsAdmin: true, Via: approval.ViaButton}, "", "only by commenting",
		},
		"an admin's own, by comment": {
			approval.Request{Login: "author", IsAdmin: true, Via: approval.ViaComment}, "read shell write", "",
		},
	} {
		test.request.PullAuthor = "author"
		test.request.Grants = status.CollectGrants(newChanges())
		covers, rejection := test.request.Evaluate(p)
		if formatIDs(covers) != test.covers || !strings.Contains(rejection, test.rejection) ||
			test.rejection == "" && rejection != "" {
			t.Errorf("%s: covers %q, and says %q", name, formatIDs(covers), rejection)
		}
	}
}

func toTime(second int) time.Time { return time.Unix(int64(1000+second), 0) }

func TestWithdrawals(t *testing.T) {
	decision := func(kind, via string, source int64, second int) approval.Decision {
		return approval.Decision{Kind: kind, Via: via, Source: source, Login: "al", At: toTime(second)}
	}
	comment := decision(approval.Approve, approval.ViaComment, 10, 5)
	review := decision(approval.Approve, approval.ViaReview, 10, 5)
	button := decision(approval.Approve, approval.ViaButton, 99, 9)
	oldButton := button // as schema 1 stored it
	button.Earliest = toTime(3)
	byAnother := decision(approval.RequestChanges, approval.ViaReview, 11, 6)
	byAnother.Login = "bo"

	for name, test := range map[string]struct {
		approval, other approval.Decision
		withdrawn       bool
	}{
		"a later revoke in the same second":    {comment, decision(approval.Revoke, approval.ViaComment, 11, 5), true},
		"an earlier revoke in the same second": {comment, decision(approval.Revoke, approval.ViaComment, 9, 5), false},
		"a revoke after a review":              {review, decision(approval.Revoke, approval.ViaComment, 1, 5), true},
		"a revoke after the button's check":    {button, decision(approval.Revoke, approval.ViaComment, 1, 4), true},
		"a revoke before the button's check":   {button, decision(approval.Revoke, approval.ViaComment, 1, 2), false},
		"a revoke before an old press":         {oldButton, decision(approval.Revoke, approval.ViaComment, 1, 4), false},
		"its review is dismissed":              {review, decision(approval.Dismiss, approval.ViaReview, 10, 6), true},
		"a review with the comment's id":       {comment, decision(approval.Dismiss, approval.ViaReview, 10, 6), false},
		"its reviewer asks for changes":        {review, decision(approval.RequestChanges, approval.ViaReview, 11, 6), true},
		"someone else asks for changes":        {review, byAnother, false},
	} {
		active := approval.ListActiveApprovals([]approval.Decision{test.other, test.approval})
		if withdrawn := len(active) == 0; withdrawn != test.withdrawn {
			t.Errorf("%s: withdrawn is %t", name, withdrawn)
		}
	}
}

func TestCodes(t *testing.T) {
	sha := strings.Repeat("a", 40)
	code := approval.NewCode(sha, "main", "tip", approval.Grants{"shell": {}})
	if code.Commit() != sha ||
		code != approval.NewCode(sha, "main", "tip", approval.Grants{"shell": {}, "read": {Exempt: true}}) {
		t.Errorf("the code %s does not name its commit, or depends on a grant that is exempt", code)
	}
	for name, other := range map[string]approval.Code{
		"base":   approval.NewCode(sha, "release", "tip", approval.Grants{"shell": {}}),
		"grants": approval.NewCode(sha, "main", "tip", approval.Grants{"shell": {}, "write": {}}),
	} {
		if other == code {
			t.Errorf("the code does not depend on the %s", name)
		}
	}
	for argument, expected := range map[string]string{
		"":                                    "|",
		"feedback is in":                      "|feedback is in",
		"1a2b3c4":                             "1a2b3c4|",
		`"` + string(code) + `z"`:             string(code) + "z|",
		"added  a face":                       "|added a face",
		string(code) + " for the tests":       string(code) + "|for the tests",
		"`" + strings.ToUpper(string(code)):   string(code) + "|",
		string(code[:20]) + " was cut short.": string(code[:20]) + "|was cut short.",
	} {
		if code, reason := approval.SplitArgument(argument); string(code)+"|"+reason != expected {
			t.Errorf("%q gives the code %q and the reason %q", argument, code, reason)
		}
	}
}

func TestIDsOfTheFirstSchema(t *testing.T) {
	var covers approval.IDs
	err := json.Unmarshal([]byte(`{"a": null, "b": ["worktree"]}`), &covers)
	if err != nil || !covers["a"] || !covers["b"] {
		t.Errorf("got %v, %v", covers, err)
	}
}
