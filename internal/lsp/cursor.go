package lsp

import (
	"bytes"
	"encoding/json/jsontext"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// cursor is the position in a document's structure at which the user types. The zero cursor accepts nothing.
type cursor struct {
	// keys is the path of the enclosing map or of the value, without the indexes of lists.
	keys                     []string
	acceptsKey, acceptsValue bool
	// keyQuote and valueQuote enclose a completion, and keySuffix follows a key.
	keyQuote, valueQuote, keySuffix string
}

// findCursor returns the cursor at the end of prefix. It reads only prefix, because a file that is being edited
// seldom parses.
func findCursor(filePath, prefix string) cursor {
	prefix = strings.TrimPrefix(prefix, model.BOM)
	line := prefix[strings.LastIndexByte(prefix, '\n')+1:]
	if strings.LastIndexByte(line, '(') > strings.LastIndexByte(line, ')') {
		return cursor{} // in a rule's specifier
	}
	switch path.Ext(filePath) {
	case ".json", ".jsonc":
		return findJSONCursor(prefix)
	case ".toml":
		return findTOMLCursor(prefix)
	}
	frontmatter := source.SplitFrontmatter(&model.File{Text: prefix + "\n---\n"}).Span
	if frontmatter.IsZero() || frontmatter.End <= len(prefix) || frontmatter.Start > len(prefix) {
		return cursor{}
	}
	return findYAMLCursor(prefix[frontmatter.Start:])
}

func findJSONCursor(prefix string) cursor {
	text := jsonc.ToJSON([]byte(prefix))
	decoder := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true))
	var keys []string // the last key at each depth
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		depth := decoder.StackDepth()
		keys = append(keys, "")[:depth]
		if kind, length := decoder.StackIndex(depth); kind == '{' && length%2 == 1 {
			keys[depth-1] = token.String()
		}
	}
	rest := strings.TrimLeft(string(text[decoder.InputOffset():]), " \t\r\n,:")
	word, isQuoted := strings.CutPrefix(rest, `"`)
	if len(keys) == 0 || strings.ContainsAny(word, "\"\n") {
		return cursor{} // a syntax error precedes the cursor
	}
	kind, length := decoder.StackIndex(len(keys))
	at := cursor{acceptsKey: kind == '{' && length%2 == 0}
	at.acceptsValue = !at.acceptsKey
	if at.acceptsKey {
		keys = keys[:len(keys)-1]
	}
	at.keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" })
	if !isQuoted {
		at.keyQuote, at.valueQuote, at.keySuffix = `"`, `"`, ": "
	}
	return at
}

func findYAMLCursor(prefix string) cursor {
	lines := strings.Split(prefix, "\n")
	indentation, content := splitIndentation(lines[len(lines)-1])
	if strings.Contains(content, "#") {
		return cursor{}
	}
	// A line without a key can also continue its parent's list.
	at := cursor{acceptsKey: true, acceptsValue: true, keySuffix: ": "}
	addKey := func(key string) { at.keys = slices.Insert(at.keys, 0, strings.Trim(key, `"' `)) }
	if key, value, hasKey := strings.Cut(content, ":"); hasKey {
		at.acceptsKey = false
		at.acceptsValue = value != ""
		addKey(key)
	}
	for _, line := range slices.Backward(lines[:len(lines)-1]) {
		outer, content := splitIndentation(line)
		if key, _, hasKey := strings.Cut(content, ":"); hasKey && outer < indentation && content[0] != '#' {
			indentation = outer
			addKey(key)
		}
	}
	return at
}

// splitIndentation counts the dash of a list item as indentation.
func splitIndentation(line string) (indentation int, content string) {
	content = strings.TrimLeft(line, " -")
	return len(line) - len(content), content
}

func findTOMLCursor(prefix string) cursor {
	if strings.Count(prefix, `"""`)%2 == 1 || strings.Count(prefix, "'''")%2 == 1 {
		return cursor{}
	}
	splitKeys := func(text string) []string {
		keys := strings.Split(text, ".")
		for i, key := range keys {
			keys[i] = strings.Trim(key, "[]\"' \t\r")
		}
		return keys
	}
	var table []string
	line := ""
	for line = range strings.SplitSeq(prefix, "\n") {
		line = strings.TrimSpace(line)
		if header, _, _ := strings.Cut(line, "]"); strings.HasPrefix(line, "[") {
			table = splitKeys(header)
		}
	}
	key, value, hasValue := strings.Cut(line, "=")
	at := cursor{keys: slices.Concat(table, splitKeys(key)), acceptsValue: hasValue, acceptsKey: !hasValue}
	switch {
	case strings.Contains(line, "#"):
		return cursor{}
	case strings.HasPrefix(line, "["):
		at.keys = table[:len(table)-1]
	case !hasValue:
		at.keys = at.keys[:len(at.keys)-1]
	case strings.Count(value, `"`)%2 == 0 && strings.Count(value, "'")%2 == 0:
		at.valueQuote = `"`
	}
	return at
}
