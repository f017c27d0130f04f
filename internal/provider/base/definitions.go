package base

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/source"
)

// NewDefinition returns the agent or skill that a Markdown file defines, without its access.
func NewDefinition(kind model.Kind, scope, defaultName string, file *File) *Subject {
	return &Subject{
		Kind:        kind,
		Name:        cmp.Or(file.Root.Get("name").Str(), defaultName),
		Scope:       scope,
		File:        file,
		Description: file.Root.Get("description").Str(),
		Body:        file.Frontmatter.Body.Text(),
		Model:       file.Root.Get("model"),
	}
}

// NewSkill returns the skill of a SKILL.md whose frontmatter selects no model.
func NewSkill(scope string, file *File) *Subject {
	skill := NewDefinition(model.KindSkill, scope, path.Base(path.Dir(file.FoundAt)), file)
	skill.Model = nil
	return skill
}

// ReportIgnoredFile reports the Problem of a settings file, if it has one. file may be nil.
func (l *Loader) ReportIgnoredFile(subject model.Subject, file *File) {
	if file != nil && file.Problem != nil {
		l.Report("invalid-settings", subject, file.Problem.Span, "%s ignores this whole file, because %s.",
			l.project.provider.ID.GetProductName(), file.Problem.Cause)
	}
}

// ReportMisspelledEvents reports each key of events that is a near miss of one of guardEvents.
func (l *Loader) ReportMisspelledEvents(subject model.Subject, events *source.Value, guardEvents ...string) {
	for _, event := range events.Entries() {
		nearest, found := display.FindNearest(event.Key, guardEvents)
		// postToolUse is a few edits from preToolUse.
		isOtherEvent := strings.HasPrefix(strings.ToLower(event.Key), "post")
		if found && !isOtherEvent && !slices.Contains(guardEvents, event.Key) {
			l.Report("dead-hook", subject, event.Span, "%s has no event %s, so these hooks never run. Write %s.",
				l.project.provider.ID.GetProductName(), display.Quote(event.Key), display.Quote(nearest))
		}
	}
}

// AddUnreviewedFile lists a file that was read as unreviewed.
func (l *Loader) AddUnreviewedFile(file *File, reason string) {
	if !l.IsOnDisk() {
		l.AddUnreviewed(provider.Unreviewed{Path: file.Path, Reason: reason, Identity: model.Digest(file.Text)})
	}
}
