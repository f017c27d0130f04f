package compare

import (
	"cmp"

	"github.com/aymanbagabas/go-udiff"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/secret"
	"agentgate/internal/source"
)

const (
	// maxEdits bounds the parts that one grant shows.
	maxEdits = 8
	// editContext is how many characters are kept before the first difference, and maxEditLength how many in all.
	editContext    = 60
	maxEditLength  = 400
	maxLabelLength = 200
)

// FormatLabel makes the repository's text fit to be a grant's label.
func FormatLabel(text string) string { return display.Truncate(display.Sanitize(text), maxLabelLength) }

// NewEdit masks secrets, and truncates two long texts so that their first difference is shown.
func NewEdit(part, before, after string) model.Edit {
	previous := []rune(display.Sanitize(secret.MaskNamed(part, before)))
	current := []rune(display.Sanitize(secret.MaskNamed(part, after)))
	prefixLength := 0
	for prefixLength < min(len(previous), len(current)) && previous[prefixLength] == current[prefixLength] {
		prefixLength++
	}
	truncate := func(text []rune) string {
		if prefixLength <= editContext || len(text) <= maxEditLength/2 && len(previous)+len(current) <= maxEditLength {
			return display.Truncate(string(text), maxEditLength)
		}
		return "…" + display.Truncate(string(text[prefixLength-editContext:]), maxEditLength)
	}
	return model.Edit{Part: FormatLabel(part), Old: truncate(previous), New: truncate(current)}
}

// FormatValue returns a value as people would write it on one line.
func FormatValue(value *source.Value) string {
	switch {
	case value == nil:
		return ""
	case value.Is(source.List) && len(value.Items) > 0 && len(value.Strings()) == len(value.Items):
		return secret.MaskArguments(value.Strings())
	case value.Is(source.List) || value.Is(source.Map):
		return value.Canonical()
	}
	return value.Text
}

// ListFieldEdits returns the fields that differ between two maps, and the first of them in the head.
func ListFieldEdits(prefix string, before, after *source.Value) (edits []model.Edit, first model.Span) {
	edits, first = listAllFieldEdits(prefix, before, after)
	return edits[:min(len(edits), maxEdits)], first
}

func listAllFieldEdits(prefix string, before, after *source.Value) (edits []model.Edit, first model.Span) {
	remaining := map[string]*source.Value{}
	for _, field := range before.Entries() {
		remaining[field.Key] = field.Value
	}
	add := func(field source.Field, previous, current *source.Value) {
		if field.Value.Is(source.Map) && len(previous.Entries())+len(current.Entries()) > 0 {
			nested, _ := listAllFieldEdits(prefix+field.Key+".", previous, current)
			edits = append(edits, nested...)
		} else {
			edits = append(edits, listTextEdits(prefix+field.Key, FormatValue(previous), FormatValue(current))...)
		}
	}
	for _, field := range after.Entries() {
		previous := remaining[field.Key]
		delete(remaining, field.Key)
		if previous == nil || previous.Canonical() != field.Value.Canonical() {
			add(field, previous, field.Value)
			first = cmp.Or(first, field.Span)
		}
	}
	for _, field := range before.Entries() {
		if remaining[field.Key] != nil {
			add(field, field.Value, nil)
		}
	}
	return edits, first
}

// listTextEdits returns one edit for two values, or one for each changed range if both have several lines.
func listTextEdits(part, before, after string) []model.Edit {
	var edits []model.Edit
	if countLines(before) > 1 && countLines(after) > 1 {
		previous := secret.MaskNamed(part, before)
		for _, edit := range udiff.Lines(previous, secret.MaskNamed(part, after)) {
			edits = append(edits, model.Edit{
				Part: FormatLabel(part),
				Old:  formatFirstLines(previous[edit.Start:edit.End]),
				New:  formatFirstLines(edit.New),
			})
		}
	}
	if len(edits) == 0 {
		return []model.Edit{NewEdit(part, before, after)}
	}
	return edits
}
