package base

import (
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// NewString returns a string value.
func NewString(text string, span model.Span) *source.Value {
	return &source.Value{Kind: source.String, Text: text, Span: span}
}

// NewNestedValue returns the document that has value at a dot-separated key path.
func NewNestedValue(keyPath string, value *source.Value) *source.Value {
	key, rest, isNested := strings.Cut(keyPath, ".")
	if isNested {
		value = NewNestedValue(rest, value)
	}
	return &source.Value{
		Kind:   source.Map,
		Span:   value.Span,
		Fields: []source.Field{{Key: key, Span: value.Span, Value: value}},
	}
}

// NewListSettings returns settings in which each added item is a grant with the given effect.
func NewListSettings(name string, effect model.Effect, items []*source.Value) Settings {
	settings := Settings{
		Name:  name,
		Table: compare.Table{{Class: compare.Grants, Effect: effect, Patterns: []string{"*"}}},
	}
	if len(items) > 0 {
		settings.Root = NewNestedValue(name, &source.Value{Kind: source.List, Items: items, Span: items[0].Span})
	}
	return settings
}

// FindSubmatches returns the first group of each match of expression in text. If text is span's, each result has its
// own span.
func FindSubmatches(expression *lazy.Pattern, text string, span model.Span) []*source.Value {
	var values []*source.Value
	isExact := text == span.Text()
	for _, match := range expression.FindAllStringSubmatchIndex(text, -1) {
		value := NewString(text[match[2]:match[3]], span)
		if isExact {
			value.Span = span.File.Span(span.Start+match[2], span.Start+match[3])
		}
		values = append(values, value)
	}
	return values
}

// expressionMember matches a workflow expression in JSON, with its key if it is a member's value.
var expressionMember = lazy.Regexp(`(?s)(?:"[^"\n]*"\s*:[\s\[]*)?\$\{\{.*?\}\}`)

// ParseJSONOption parses an input or a variable of job. If it is invalid, it becomes an unreadable option. The result
// is then nil, unless the only cause is a value that is a workflow expression, which is read as null.
func ParseJSONOption(job *workflow.Job, name string, word workflow.Word) *source.Value {
	if strings.TrimSpace(word.Text) == "" {
		return nil
	}
	root, err := source.ParseJSONC(&model.File{Text: word.Text})
	if err != nil {
		if root, err = source.ParseJSONC(&model.File{Text: word.ReplaceUnquotedExpressions("null")}); err != nil {
			job.AddUnknownOption(name, word, model.EffectUnreadable)
			return nil
		}
		// The rest of the document is compared by its values, so only the expressions are unreadable.
		for _, member := range expressionMember().FindAllString(word.Text, -1) {
			job.AddUnknownOption(name, word.Slice(member), model.EffectUnreadable)
		}
	}
	SetSpans(root, word.Span)
	return root
}

// SetSpans replaces every span in value.
func SetSpans(value *source.Value, span model.Span) {
	value.Span = span
	for _, item := range value.Items {
		SetSpans(item, span)
	}
	for i := range value.Fields {
		value.Fields[i].Span = span
		SetSpans(value.Fields[i].Value, span)
	}
}
