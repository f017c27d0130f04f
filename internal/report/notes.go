package report

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// toolsInNote is how many tools a note names.
const toolsInNote = 8

// Note is what changed about some subjects, apart from what they are granted.
type Note struct {
	Subjects []Name
	Text     string // a message
}

// FormatSubjects names the note's subjects, as a message. More than limit are only counted.
func (n Note) FormatSubjects(limit int) string { return formatNames(n.Subjects, limit) }

// ListNotes returns the changes of a review that grant nothing, and that ListToolsetDiffs does not show.
func ListNotes(r *review.Review) []Note {
	changes := slices.Clone(r.Changes)
	for i := range changes {
		changes[i].Gained, changes[i].Lost = nil, nil
	}
	return buildNotes(changes)
}

// buildNotes returns what the changes do besides their grants. Subjects that changed identically share a note.
func buildNotes(changes []model.Change) []Note {
	var singles []Note
	for i := range changes {
		change := &changes[i]
		if text := FormatNote(change); text != "" {
			name := newChangeName(change)
			name.New = false // the text says it
			singles = append(singles, Note{Subjects: []Name{name}, Text: text})
		}
	}
	var notes []Note
	for _, members := range groupBy(singles, func(note Note) string { return note.Text }) {
		note := members[0]
		for _, other := range members[1:] {
			note.Subjects = append(note.Subjects, other.Subjects...)
		}
		notes = append(notes, note)
	}
	return notes
}

// FormatNote says what a change does besides its grants, as a message. It is empty if there is nothing to say.
func FormatNote(change *model.Change) string {
	var parts []string
	switch change.Status {
	case model.StatusRemoved:
		return "removed"
	case model.StatusAdded:
		if len(change.Grants) > 0 {
			return strings.Join(change.Notes, "; ")
		}
		parts = append(parts, "added")
	case model.StatusRenamed:
		parts = append(parts, "renamed from "+display.Quote(change.OldName))
	case model.StatusMoved:
		parts = append(parts, "moved from "+display.Quote(change.OldScope))
	}
	if lost := change.Before &^ change.After &^ model.CapabilityOther; lost != 0 {
		parts = append(parts, "can no longer "+display.JoinOr(lost.Verbs()))
	}
	if gained := listUngrantedGains(change); len(gained) > 0 {
		parts = append(parts, "gains "+FormatTools(gained, toolsInNote))
	}
	if len(change.Lost) > 0 {
		parts = append(parts, "loses "+FormatTools(change.Lost, toolsInNote))
	}
	return strings.Join(append(parts, change.Notes...), "; ")
}

// listUngrantedGains returns the gained tools that are not grants.
func listUngrantedGains(change *model.Change) []string {
	granted := xslices.ToSetBy(change.Grants, func(grant model.Grant) string { return grant.Tool })
	return slices.DeleteFunc(slices.Clone(change.Gained), func(tool string) bool { return granted[tool] })
}
