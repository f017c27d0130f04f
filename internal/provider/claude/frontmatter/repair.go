package frontmatter

import (
	"errors"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// repairAndParse parses invalid YAML after Claude Code's repair, which quotes awkward top-level values and turns
// leading tabs into spaces. It also returns the values that it quoted. The repair is recorded in
// internal/dev/probe/testdata/agents.jsonl.
func repairAndParse(yaml model.Span, release *catalog.Release) (*source.Value, []model.Span, error) {
	repaired, quoted := repairText(yaml, release, false)
	fields, err := parseRepaired(yaml, repaired, release)
	_, isInvalid := errors.AsType[*source.SyntaxError](err)
	if !isInvalid || !release.RepairsCRLF || !strings.Contains(yaml.Text(), "\r\n") {
		return fields, quoted, err
	}

	// A second try takes in lines that end in CRLF, but only if no value loses a meaning.
	repaired, quoted = repairText(yaml, release, true)
	for _, value := range quoted {
		if hasYAMLSyntax(value.Text(), release) {
			return nil, nil, err
		}
	}
	fields, secondErr := parseRepaired(yaml, repaired, release)
	if secondErr == nil && overridesValidValue(fields, quoted, release) {
		return nil, nil, err
	}
	return fields, quoted, secondErr
}

// overridesValidValue reports whether a repeated key replaces a value that was valid before it was quoted.
func overridesValidValue(fields *source.Value, quoted []model.Span, release *catalog.Release) bool {
	last := map[string]string{}
	for _, field := range fields.Entries() {
		last[field.Key] = strings.TrimSpace(field.Value.Text)
	}
	return slices.ContainsFunc(quoted, func(value model.Span) bool {
		key, _, _ := strings.Cut(value.File.LineAt(value.Start).Text(), ":")
		return last[key] != strings.TrimSpace(value.Text()) && isValidValue(value.Text(), release)
	})
}

func repairText(yaml model.Span, release *catalog.Release, withCRLF bool) (*source.Rewrite, []model.Span) {
	repaired := &source.Rewrite{Original: yaml.Text()}
	var quoted []model.Span
	start := 0
	for wholeLine := range strings.SplitSeq(repaired.Original, "\n") {
		line := wholeLine
		if withCRLF {
			line = strings.TrimSuffix(line, "\r")
		}
		tabs := len(line) - len(strings.TrimLeft(line, "\t"))
		colon, value := splitTopLevelValue(line)
		if tabs > 0 {
			repaired.Replace(start, start+tabs, strings.Repeat("  ", tabs))
		} else if needsQuotes(value, release) {
			end := start + len(line)
			valueStart := end - len(value)
			repaired.Replace(start+colon+1, valueStart, " ")
			quoteRange(repaired, valueStart, end)
			quoted = append(quoted, yaml.File.Span(yaml.Start+valueStart, yaml.Start+end))
		}
		start += len(wholeLine) + 1
	}
	return repaired, quoted
}

// quoteRange wraps a range of the original in single quotes, which need the least escaping.
func quoteRange(r *source.Rewrite, start, end int) {
	r.Replace(start, start, "'")
	for i := start; i < end; i++ {
		if r.Original[i] == '\'' {
			r.Replace(i, i+1, "''")
		}
	}
	r.Replace(end, end, "'")
}

// splitTopLevelValue splits a line of the form `key: value`. The value is empty for any other line.
func splitTopLevelValue(line string) (colon int, value string) {
	colon = strings.IndexFunc(line, func(r rune) bool {
		isLetter := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
		return !isLetter && r != '_' && r != '-'
	})
	if colon < 1 || line[colon] != ':' {
		return 0, ""
	}
	rest := line[colon+1:]
	value = strings.TrimLeftFunc(rest, isSpace)
	if value == rest || strings.ContainsAny(value, "\r\u2028\u2029") {
		return 0, ""
	}
	return colon, value
}

func needsQuotes(value string, release *catalog.Release) bool {
	if !strings.ContainsAny(value, "{}[]*&#!|>%@`") && !strings.Contains(value, ": ") {
		return false
	}
	first, last := value[0], value[len(value)-1]
	switch {
	case (first == '"' || first == '\'') && last == first:
		return false
	case first == '[' && last == ']', release.RepairKeepsComments && startsWithAny(value, `["'`):
		parsed := parseInIsolation(value, release)
		return parsed == nil || parsed.Is(source.Map)
	}
	return true
}

// hasYAMLSyntax reports whether a value, left unquoted, could be more to YAML than plain text.
func hasYAMLSyntax(value string, release *catalog.Release) bool {
	value = strings.TrimRight(value, " \t")
	hasComment := strings.Contains(value, " #") || strings.Contains(value, "\t#")
	if hasComment || strings.TrimRightFunc(value, isSpace) != value {
		return true
	}
	first, last := value[0], value[len(value)-1]
	switch first {
	case '#', '|', '>', '&', '!':
		return true
	case '*':
		return len(value) > 1 && !startsWithAny(value[1:], "* \t,[]{}")
	case '{':
		return !strings.Contains(value, "}") || parseInIsolation(value, release).Is(source.Map) && last == '}'
	case '[':
		return last != ']'
	case '"', '\'':
		return last != first
	}
	return false
}

// FindValuesNeedingQuotes returns the top-level values that the repair would quote and that are not valid YAML as they stand.
func FindValuesNeedingQuotes(yaml model.Span, release *catalog.Release) []model.Span {
	if yaml.IsZero() {
		return nil
	}
	_, quoted := repairText(yaml, release, true)
	return slices.DeleteFunc(quoted, func(value model.Span) bool {
		// An alias is invalid alone, but valid beside its anchor.
		name, isAlias := strings.CutPrefix(value.Text(), "*")
		return isValidValue(value.Text(), release) || isAlias && name != "" && strings.Contains(yaml.Text(), "&"+name)
	})
}

func isValidValue(value string, release *catalog.Release) bool {
	return parseInIsolation("key: "+value, release) != nil
}

// parseInIsolation returns what text is by itself, or nil if it is not valid YAML.
func parseInIsolation(text string, release *catalog.Release) *source.Value {
	value, err := parseYAML((&model.File{Text: text}).Span(0, len(text)), release)
	if err != nil {
		return nil
	}
	return value
}
