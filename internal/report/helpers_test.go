package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
)

func newCause(path string, line int) model.Cause {
	return model.Cause{Location: model.Location{Path: path, Line: line}}
}

func newAllowGrant(rule string, effect model.Effect) model.Grant {
	return model.Grant{
		Kind:   model.GrantPermission,
		Rule:   rule,
		Effect: effect,
		Cause:  newCause(".claude/settings.json", 4),
	}
}

func newToolGrant(name string, capability model.Capability) model.Grant {
	return model.Grant{
		Kind:       model.GrantTool,
		Tool:       name,
		Capability: capability,
		Cause:      newCause(".claude/agents/a.md", 4),
	}
}

func newChange(kind model.Kind, name string, grants ...model.Grant) model.Change {
	c := model.NewChange(model.Subject{Kind: kind, Name: name, Scope: "."}, "", model.StatusModified)
	for i, grant := range grants {
		c.AddGrant(fmt.Sprint(i), grant)
	}
	return c
}

func newSessionChange(grants ...model.Grant) model.Change {
	return newChange(model.KindSession, model.SessionName, grants...)
}

// newReview returns a review in which every grant that is not routine awaits approval.
func newReview(changes ...model.Change) *review.Review {
	r := &review.Review{Verdict: review.Pass, Changes: changes, ClaudeVersion: "2.1.358"}
	for _, c := range changes {
		for _, grant := range c.Grants {
			if grant.Risk != model.RiskRoutine {
				r.Pending = append(r.Pending, grant.ID)
				r.Verdict = review.NeedsApproval
			}
		}
	}
	return r
}

func assertContainsInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, display.Truncate(text, 4000))
		}
		rest = after
	}
}

// renderHTML turns Markdown into HTML as GitHub does, raw HTML included.
func renderHTML(markdown string) string {
	var out strings.Builder
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	_ = converter.Convert([]byte(markdown), &out) // a Builder never fails
	return out.String()
}
