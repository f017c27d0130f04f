package source

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"agentgate/internal/lazy"
)

// maxExpandedBytes bounds the text that aliases can multiply.
const maxExpandedBytes = 8 << 20

const yamlWhitespace = " \t\r\n"

// A YAMLNode is a node of the library with its position in a YAMLDocument.
type YAMLNode struct {
	*yaml.Node
	Parent     *yaml.Node
	Index      int // in Parent.Content
	Start, End int
	Depth      int // 1 for the root
	Indent     int // of the enclosing block
	IsInFlow   bool
}

// IsQuoted reports whether the node is a scalar in single or double quotes.
func (n YAMLNode) IsQuoted() bool {
	return n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

type yamlSize struct{ nodes, bytes, depth int }

// An anchor is a value that aliases share, and the size that each of them adds to the document.
type anchor struct {
	value *Value
	size  yamlSize
}

func (d *YAMLDocument) convertNode(node YAMLNode) (value *Value, err error) {
	added := yamlSize{nodes: 1, bytes: len(node.Value)}
	target, isResolved := d.anchors[node.Alias]
	if isResolved {
		added = target.size
	}
	before := d.size
	d.size = yamlSize{before.nodes + added.nodes, before.bytes + added.bytes, node.Depth + added.depth}
	isRecursive := node.Alias != nil && !isResolved
	if isRecursive || d.size.nodes > MaxNodes || d.size.bytes > maxExpandedBytes || d.size.depth > MaxDepth {
		return nil, ErrTooComplex
	}

	node.Start = d.findOffset(node.Node)
	switch node.Kind {
	case yaml.AliasNode:
		value = target.value
		d.end = min(node.Start+len("*")+len(node.Value), len(d.Text))
	case yaml.ScalarNode:
		value = d.convertScalar(&node)
	default:
		if value, err = d.convertCollection(node); err != nil {
			return nil, err
		}
	}
	node.End = d.end
	if node.Anchor != "" {
		size := yamlSize{d.size.nodes - before.nodes, d.size.bytes - before.bytes, d.size.depth - node.Depth}
		d.anchors[node.Node] = anchor{value: value, size: size}
	}
	d.size.depth = max(d.size.depth, before.depth)
	if d.dialect.Validate != nil {
		err = d.dialect.Validate(d, node)
	}
	return value, err
}

func (d *YAMLDocument) convertCollection(node YAMLNode) (*Value, error) {
	isFlow := node.Style&yaml.FlowStyle != 0
	child := YAMLNode{Parent: node.Node, Depth: node.Depth + 1, Indent: node.Indent, IsInFlow: node.IsInFlow || isFlow}
	if !child.IsInFlow {
		child.Indent = node.Column - 1
		if node.Anchor != "" || node.Style&yaml.TaggedStyle != 0 {
			child.Indent = node.Indent + 1 // the node starts at its anchor, not at its first entry
		}
	}
	d.end = node.Start
	children := make([]*Value, len(node.Content))
	for child.Index, child.Node = range node.Content {
		var err error
		if children[child.Index], err = d.convertNode(child); err != nil {
			return nil, err
		}
	}
	if isFlow && !node.IsInFlow {
		// Include the closing brackets.
		rest := strings.TrimLeft(d.Text[d.end:], yamlWhitespace+",:[]{}")
		d.end += len(strings.TrimRight(d.Text[d.end:len(d.Text)-len(rest)], yamlWhitespace))
	}
	span := d.toSpan(node.Start, d.end)
	if node.Kind == yaml.MappingNode {
		return &Value{Kind: Map, Fields: pairFields(children), Span: span}, nil
	}
	return &Value{Kind: List, Items: children, Span: span}, nil
}

// pairFields pairs keys with values. Entries merged with << go first, because the last entry for a key wins.
func pairFields(children []*Value) []Field {
	own := make([]Field, 0, len(children)/2)
	var merges []*Value
	for pair := range slices.Chunk(children, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Text == "<<" && value.Is(Map):
			merges = append(merges, value)
		case key.Text == "<<" && value.Is(List):
			merges = append(merges, value.Items...)
		case key.Is(List):
			// JavaScript converts a list to a key by joining it.
			own = append(own, Field{Key: strings.Join(key.Strings(), ","), Span: key.Span, Value: value})
		default:
			own = append(own, Field{Key: key.Text, Span: key.Span, Value: value})
		}
	}
	var merged []Field
	for _, merge := range slices.Backward(merges) {
		for _, field := range merge.Fields {
			field.Merged = true
			merged = append(merged, field)
		}
	}
	return slices.Insert(own, 0, merged...)
}

// convertScalar also moves node.Start past an anchor and a tag.
func (d *YAMLDocument) convertScalar(node *YAMLNode) *Value {
	hasTag := false
	rest := d.Text[node.Start:]
	for node.Value != "" && rest != "" && (rest[0] == '&' || rest[0] == '!') {
		hasTag = hasTag || rest[0] == '!'
		rest = strings.TrimLeft(rest[max(strings.IndexAny(rest, yamlWhitespace), 1):], yamlWhitespace)
	}
	node.Start = len(d.Text) - len(rest)
	value := &Value{Kind: String, Text: restoreText(node.Value, node.Style&yaml.DoubleQuotedStyle != 0)}
	switch {
	case node.IsQuoted():
		d.end = node.Start + measureQuoted(rest)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 && strings.HasPrefix(rest, node.Value):
		d.end = node.Start + len(node.Value)
		hasTypeTag := node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str" && strings.HasPrefix(node.Tag, "!!")
		if !hasTag || hasTypeTag {
			value.Kind, value.Text = resolveType(value.Text)
		}
	default:
		d.end = node.Start + measureMultiline(rest, node.Value)
	}
	value.Span = d.toSpan(node.Start, d.end)
	return value
}

// measureQuoted returns the length of text up to the end of its first quoted scalar.
func measureQuoted(text string) int {
	start := max(strings.IndexAny(text, `"'`), 0)
	for i := start + 1; i < len(text); i++ {
		switch quote := text[start]; {
		case quote == '"' && text[i] == '\\', quote == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

// measureMultiline returns the length of the scalar at the start of text, in which the words of value occur unchanged.
func measureMultiline(text, value string) int {
	length := min(1, len(text))
	for word := range strings.FieldsSeq(value) {
		if index := strings.Index(text[max(length-1, 0):], word); index >= 0 {
			length += index - 1 + len(word)
		}
	}
	return length
}

var numberPattern = lazy.Regexp(`^(?:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|0x[\da-fA-F]+|0o[0-7]+|` +
	`\.(?:inf|Inf|INF))|\.(?:nan|NaN|NAN))$`)

// resolveType types a plain scalar by YAML 1.2's core schema (section 10.3), which has no dates and no yes or no.
func resolveType(text string) (Kind, string) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null, ""
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool, strings.ToLower(text)
	}
	if strings.ContainsAny(text[:1], "+-.0123456789") && numberPattern().MatchString(text) {
		return Number, text
	}
	return String, text
}
