package frontmatter

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

// List is the value of a field that lists tools or skills.
type List struct {
	Key      model.Span // zero if the field is absent
	Value    *source.Value
	Entries  []settings.Rule
	Distinct []settings.Rule // the first entry for each name
	Star     model.Span      // of a lone *, which makes Claude Code ignore an agent's list
}

// IsEffective reports whether Claude Code applies an agent's list.
func (l List) IsEffective() bool { return !l.Key.IsZero() && l.Star.IsZero() }

// ReadList reads a string of entries, or a list of such strings.
func ReadList(field source.Field) List {
	list := List{Key: field.Span, Value: field.Value}
	list.Entries = slices.Grow(list.Entries, min(len(field.Value.Elements()), settings.MaxRules))
	if field.Value.Is(source.String) {
		list.add(field.Value)
	}
	for _, item := range field.Value.Elements() {
		if item.Is(source.String) {
			list.add(item)
		}
	}
	list.Distinct = removeDuplicates(list.Entries)
	return list
}

// removeDuplicates returns the entries themselves if no name is repeated, which is usual.
func removeDuplicates(entries []settings.Rule) []settings.Rule {
	if len(entries) < 2 {
		return entries
	}
	seen := map[string]bool{}
	isRepeat := func(entry settings.Rule) bool {
		wasSeen := seen[entry.Name]
		seen[entry.Name] = true
		return wasSeen
	}
	if !slices.ContainsFunc(entries, isRepeat) {
		return entries
	}
	clear(seen)
	return slices.DeleteFunc(slices.Clone(entries), isRepeat)
}

// add stops just past settings.MaxRules entries.
func (l *List) add(value *source.Value) {
	entries := Split(value.Text)
	l.Entries = slices.Grow(l.Entries, min(len(entries), settings.MaxRules))
	rest := value.Span
	for _, entry := range entries {
		if len(l.Entries) > settings.MaxRules {
			return
		}
		// An entry that was escaped or folded has no exact place, so it gets the value's.
		at := value.Span
		if index := strings.Index(rest.Text(), entry); index >= 0 {
			at = rest.File.Span(rest.Start+index, rest.Start+index+len(entry))
			rest.Start = at.End
		}
		if entry == "*" {
			l.Star = at
		}
		l.Entries = append(l.Entries, settings.ParseRule(entry, at))
	}
}

// Split cuts text at commas and spaces outside parentheses, which do not nest.
func Split(text string) []string {
	entries := make([]string, 0, min(strings.Count(text, ",")+1, 64))
	start := 0
	inParentheses := false
	for i := 0; i <= len(text); i++ {
		if i == len(text) || !inParentheses && (text[i] == ',' || text[i] == ' ') {
			if entry := strings.TrimFunc(text[start:i], isSpace); entry != "" {
				entries = append(entries, entry)
			}
			start = i + 1
		} else if text[i] == '(' || text[i] == ')' {
			inParentheses = text[i] == '('
		}
	}
	return entries
}
