package store

import (
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/provider"
	"agentgate/internal/xslices"

	"golang.org/x/text/unicode/norm"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// SubjectDetail is the inventory's record of one subject on a default branch.
// Its JSON is stored, so fields may be added but not changed.
type SubjectDetail struct {
	model.Description
	Findings []*model.Finding `json:"findings"`
	// HiddenFindings counts the findings past the limit on Findings.
	HiddenFindings int `json:"hiddenFindings,omitempty"`
	// BroaderInNestedScope is set for an agent that has more capabilities when it runs in a nested scope.
	BroaderInNestedScope bool `json:"widerElsewhere,omitempty"`
	// DefiningScope is set for an agent that is listed again in a nested scope. It is the scope of its file.
	DefiningScope string `json:"definingScope,omitempty"`

	Grants []Grant `json:"powers,omitempty"`
	// Guards holds, for each restriction of the subject, the grant that its removal would be.
	Guards []Grant `json:"guards,omitempty"`
	// Evaluator is nil for a subject that makes no calls. It is written, but not read, with the detail.
	Evaluator []provider.EncodedPart `json:"-"`
}

// findWorstEffect returns the most harmful effect among the subject's grants.
func (d *SubjectDetail) findWorstEffect() model.Effect {
	worst := model.EffectOnlyReads
	for _, grant := range d.Grants {
		if grant.Effect.Rank() > worst.Rank() {
			worst = grant.Effect
		}
	}
	return worst
}

// ComputeRank puts exposed workflows first. It then orders subjects by their worst effect, by how many capabilities
// their grants concern, by which, and by permission mode. The tools that every session has are not among its grants,
// so they do not put it first.
func (d *SubjectDetail) ComputeRank() int {
	var granted model.Capability
	for _, grant := range d.Grants {
		granted |= grant.Capability & d.Capabilities
	}
	count := len((granted & model.RiskyCapabilities).Names())
	rank := d.findWorstEffect().Rank()<<16 | count<<12 | granted.Rank()<<4 | (d.ModeRank + 1)
	if d.IsExposed() {
		rank |= 1 << 24
	}
	return rank
}

// computeVersion returns a digest that differs between two copies of a subject whose behaviour may differ.
func (d *SubjectDetail) computeVersion() string {
	keys := xslices.Map(d.Grants, func(grant Grant) string { return "grant " + grant.Key })
	for _, guard := range d.Guards {
		keys = append(keys, "guard "+guard.Key)
	}
	if d.Kind == model.KindAgent {
		// A stricter mode and an excluded MCP tool are neither grants nor guards.
		keys = append(keys, "mode "+d.PermissionMode, "except "+strings.Join(d.Foreground.Except, " "))
	}
	slices.Sort(keys)
	return model.Digest(keys...)[:12]
}

// ComputeSubjectID names a subject across renames of its repository and moves of its file.
func ComputeSubjectID(repo int64, subject model.Subject) string {
	parts := []string{strconv.FormatInt(repo, 10), subject.Scope, subject.Name}
	// The kinds that schema 1 knew are left out, because stored rows and bookmarks have their ids so.
	if subject.Kind != model.KindAgent && subject.Kind != model.KindPolicy && subject.Kind != model.KindSource {
		parts = append(parts, string(subject.Kind))
	}
	return computeProviderID(subject.Provider, parts...)
}

// computeProviderID omits the provider for Claude Code, because stored ids do.
func computeProviderID(name model.Provider, parts ...string) string {
	if name != model.ProviderClaude {
		parts = append(parts, "provider", name.String())
	}
	return model.Digest(parts...)[:24]
}

// normalizeIndexText makes a repository's text safe to show and short enough for an index. It also composes accents and
// Hangul, which macOS saves decomposed, so that a search finds both forms.
func normalizeIndexText(text string) string {
	return display.Truncate(display.Sanitize(norm.NFC.String(text)), 300)
}
