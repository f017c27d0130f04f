package frontmatter

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// This file holds the differences between Claude Code's YAML parser and source.ParseYAML. They are recorded in
// internal/dev/probe/testdata.

// parseYAML reads span as Claude Code's parser does, without any repair.
// It fails with a *source.SyntaxError or source.ErrTooComplex.
func parseYAML(span model.Span, release *catalog.Release) (*source.Value, error) {
	return parseRepaired(span, &source.Rewrite{Original: span.Text()}, release)
}

func parseRepaired(span model.Span, repaired *source.Rewrite, release *catalog.Release) (*source.Value, error) {
	toFileOffset := func(offset int) int { return span.Start + repaired.MapOffset(offset) }
	text, _, hasNUL := strings.Cut(repaired.String(), "\x00")
	if hasNUL && release.RejectsNUL {
		line := span.File.LineAt(toFileOffset(len(text)))
		return nil, &source.SyntaxError{Span: line, Reason: "found a NUL character"}
	}
	dialect := source.YAMLDialect{IsCommaText: startsPlainValue, Validate: validateNode}
	return dialect.Parse(span.File, text, toFileOffset)
}

// startsPlainValue reports whether a plain value outside brackets starts after the text before.
func startsPlainValue(before string) bool {
	const maxLookbehind = 200
	before = before[max(len(before)-maxLookbehind, 0):]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	trimmed := strings.TrimRight(line, " \t")
	isAfterIndicator := strings.HasSuffix(trimmed, ":") || strings.TrimSpace(trimmed) == "-"
	return trimmed != line && isAfterIndicator && !strings.ContainsAny(line, "[{")
}

// validateNode rejects what only the YAML library accepts.
func validateNode(d *source.YAMLDocument, node source.YAMLNode) error {
	isPlainInFlow := node.IsInFlow && node.Kind == yaml.ScalarNode && node.Style == 0
	isValueInBraces := isPlainInFlow && node.Parent.Kind == yaml.MappingNode && node.Index%2 == 1
	isOutermostFlow := node.Style&yaml.FlowStyle != 0 && !node.IsInFlow
	switch {
	case node.IsInFlow && node.Column-1 <= node.Indent && node.Value+node.Anchor != "":
		return d.NewSyntaxError(node.Start, "a bracketed value's further lines must be indented")
	case isValueInBraces && strings.HasSuffix(node.Value, ":"):
		return d.NewSyntaxError(node.Start, "a value in braces that ends in a colon must be quoted")
	case isValueInBraces && node.Value == "?":
		return d.NewSyntaxError(node.Start, "a lone question mark in braces must be quoted")
	case isPlainInFlow && node.Value == "-" && !strings.HasPrefix(d.Text[node.Start:], "- "):
		return d.NewSyntaxError(node.Start, "a lone dash in brackets must be quoted")
	case (isOutermostFlow || node.IsQuoted()) && strings.HasPrefix(d.Text[node.End:], "#"):
		return d.NewSyntaxError(node.End, "a comment needs a space before it")
	case node.IsQuoted():
		if err := validateQuoted(d, node); err != nil {
			return err
		}
	}
	return validateLeadingTabs(d, node)
}

func validateQuoted(d *source.YAMLDocument, node source.YAMLNode) error {
	for i := node.Start; i < node.End; i++ {
		rest := d.Text[i+1:]
		isEscape := d.Text[i] == '\\' && node.Style&yaml.DoubleQuotedStyle != 0
		switch {
		case isEscape && strings.HasPrefix(rest, "'"):
			return d.NewSyntaxError(i, "found unknown escape character")
		case isEscape && !strings.HasPrefix(rest, "\n"):
			i++
		case d.Text[i] == '\n':
			line := strings.TrimLeft(rest, " ")
			if len(rest)-len(line) <= node.Indent && !startsWithAny(line, "\r\n") {
				return d.NewSyntaxError(i+1, "a quoted value's further lines must be indented")
			}
		}
	}
	return nil
}

// validateLeadingTabs accepts a blank or comment line that starts with a tab only inside a scalar, just after an
// unquoted scalar, or before the second key. It removes the accepted lines from d.LeadingTabs.
func validateLeadingTabs(d *source.YAMLDocument, node source.YAMLNode) error {
	acceptBefore := func(offset int) {
		count, _ := slices.BinarySearch(d.LeadingTabs, offset)
		d.LeadingTabs = d.LeadingTabs[count:]
	}
	if node.Depth == 2 && node.Index == 2 {
		acceptBefore(node.Start)
	}
	isScalar := node.Kind == yaml.ScalarNode
	if len(d.LeadingTabs) > 0 && (node.Depth == 1 || isScalar && d.LeadingTabs[0] < node.Start) {
		return d.NewSyntaxError(d.LeadingTabs[0], "found a tab where indentation is expected")
	}
	if isScalar {
		acceptBefore(node.End)
	}
	if isScalar && node.Value != "" && !node.IsQuoted() {
		acceptBefore(len(d.Text) - len(strings.TrimLeft(d.Text[node.End:], " \t\r\n")) + 1)
	}
	return nil
}

func startsWithAny(text, chars string) bool {
	return text != "" && strings.IndexByte(chars, text[0]) >= 0
}
