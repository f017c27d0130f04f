package compare

import (
	"strings"
	"sync"
	"unique"

	"github.com/aymanbagabas/go-udiff"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/secret"
	"agentgate/internal/xslices"
)

// Comparer is the state that the comparisons of one pair of projects share.
type Comparer struct {
	productName  string
	getHeadFiles func() map[string]model.ConfigFile // by path
	secrets      lazy.Map[string, []secret.Match]   // by the text of a file
	lineEdits    lazy.Map[[2]string, []udiff.Edit]
}

// New returns a comparer for a provider. listHeadFiles is called only if something was removed.
func New(productName string, listHeadFiles func() []model.ConfigFile) *Comparer {
	return &Comparer{productName: productName, getHeadFiles: sync.OnceValue(func() map[string]model.ConfigFile {
		return xslices.IndexBy(listHeadFiles(), func(file model.ConfigFile) string { return file.Path })
	})}
}

// LocateFunc returns the cause for a span of the base that the head no longer has.
type LocateFunc func(removed model.Span) model.Cause

// LocateRemoved returns the position in the head that corresponds to a span of the base.
func (c *Comparer) LocateRemoved(removed model.Span) model.Cause {
	if removed.IsZero() || removed.File.Path == "" {
		return model.Cause{}
	}
	successor, exists := c.getHeadFiles()[removed.File.Path]
	switch {
	case !exists:
		return model.Cause{Location: model.Location{Path: removed.File.Path, Line: 1}, Deleted: true}
	case successor.Problem != nil:
		reason := c.productName + " now ignores this whole file, because " + successor.Problem.Cause
		return model.NewCause(successor.Problem.Span).WithReason(reason)
	}
	return c.LocateRemovedIn(successor.File, removed)
}

// LocateRemovedIn is LocateRemoved for a file whose successor is known, and may have another path.
func (c *Comparer) LocateRemovedIn(successor *model.File, removed model.Span) model.Cause {
	if removed.IsZero() {
		return model.NewCause(successor.LineAt(0))
	}
	offset := removed.Start
	shift := 0
	for _, edit := range c.diffTexts(removed.File.Text, successor.Text) {
		if edit.Start > removed.Start {
			break
		}
		if edit.End <= removed.Start {
			shift += len(edit.New) - (edit.End - edit.Start)
			continue
		}
		// Inside lines that were rewritten, keep to the same line for as long as there is one.
		offset = edit.Start
		rest := edit.New
		for range strings.Count(removed.File.Text[edit.Start:removed.Start], "\n") {
			if line, after, found := strings.Cut(rest, "\n"); found {
				offset += len(line) + 1
				rest = after
			}
		}
	}
	return newCauseAtOffset(successor, offset+shift)
}

func (c *Comparer) diffTexts(before, after string) []udiff.Edit {
	return c.lineEdits.Get([2]string{before, after}, func() []udiff.Edit { return udiff.Lines(before, after) })
}

func newCauseAtOffset(file *model.File, offset int) model.Cause {
	offset = max(min(offset, len(file.Text)-1), 0)
	return model.NewCause(file.Span(offset, offset))
}

// NewToolGrant returns the grant of gaining a tool, without its cause.
func NewToolGrant(tool string, capability model.Capability) model.Grant {
	grant := model.Grant{
		Kind:       model.GrantTool,
		Key:        tool,
		Label:      FormatLabel(tool),
		Capability: capability,
		Tool:       tool,
		Summary:    unique.Make("gains " + display.Quote(tool)).Value(), // shared by thousands of agents
	}
	if !capability.Has(model.RiskyCapabilities) {
		grant.Effect = model.EffectOnlyReads
	}
	return grant
}
