package lsp

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"go.lsp.dev/protocol"

	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// complete returns the fields or the values that the first provider with a schema for the file accepts at a position.
func (s *server) complete(ctx context.Context, params *protocol.CompletionParams) any {
	return s.query(ctx, params.TextDocument.URI, func(result checkResult, file *model.File) any {
		for _, project := range result.snapshot.Projects {
			if schema := project.FindSchema(file.Path); schema != nil {
				return listCompletions(schema, file, toOffset(file.Text, params.Position))
			}
		}
		return nil
	})
}

func listCompletions(schema *provider.Schema, file *model.File, offset int) protocol.CompletionItemSlice {
	at := findCursor(file.Path, file.Text[:offset])
	start := len(strings.TrimRightFunc(file.Text[:offset], func(character rune) bool {
		return isWordCharacter(character) || character == '.' && schema.IsFlat
	}))
	end := len(file.Text) - len(strings.TrimLeftFunc(file.Text[offset:], isWordCharacter))
	word := toRange(file.Text, start, end)

	items := protocol.CompletionItemSlice{}
	addItems := func(labels []string, kind protocol.CompletionItemKind, quote, suffix string) {
		slices.Sort(labels)
		for _, label := range slices.Compact(labels) {
			edit := &protocol.TextEdit{Range: word, NewText: quote + label + quote + suffix}
			items = append(items, protocol.CompletionItem{Label: label, Kind: kind, TextEdit: edit})
		}
	}
	if at.acceptsKey {
		suffix := at.keySuffix
		if strings.TrimSpace(file.Text[end:max(end, file.LineAt(end).End)]) != "" {
			suffix = "" // the line already has a value
		}
		addItems(listFields(schema, at.keys), protocol.CompletionItemKindProperty, at.keyQuote, suffix)
	}
	if at.acceptsValue {
		addItems(listValues(schema, at.keys), protocol.CompletionItemKindValue, at.valueQuote, "")
	}
	return items
}

func isWordCharacter(character rune) bool {
	return unicode.IsLetter(character) || unicode.IsDigit(character) || strings.ContainsRune("_-$", character)
}

// listFields returns the keys that schema has directly below keys.
func listFields(schema *provider.Schema, keys []string) []string {
	if schema.IsFlat && len(keys) == 0 {
		return slices.Clone(schema.Fields)
	}
	var names []string
	for _, field := range schema.Fields {
		segments := strings.Split(field, ".")
		if len(segments) > len(keys) && matchKeys(segments[:len(keys)], keys) {
			names = append(names, segments[len(keys)])
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return schema.IsFlat || strings.Contains(name, "*") })
}

func listValues(schema *provider.Schema, keys []string) []string {
	var values []string
	for keyPath, choices := range schema.Values {
		if matchKeys(strings.Split(keyPath, "."), keys) {
			values = append(values, choices...)
		}
	}
	return values
}

func matchKeys(patterns, keys []string) bool {
	return slices.EqualFunc(patterns, keys, model.MatchGlob)
}
