package source

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"agentgate/internal/model"
)

// ParseTOML reads a TOML file, after a BOM if there is one. A date is a String. It fails with a *SyntaxError or
// ErrTooComplex.
func ParseTOML(file *model.File) (*Value, error) {
	data := []byte(strings.TrimPrefix(file.Text, model.BOM))
	reader := tomlReader{file: file, start: len(file.Text) - len(data), children: map[tomlKey]*Value{}}
	root := &Value{Kind: Map, Span: file.Span(0, 0)}
	var parser unstable.Parser
	parser.Reset(data)
	table, depth := root, 0
	for parser.NextExpression() && !reader.isTooComplex {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			reader.addKeyValue(table, node, depth)
		} else {
			table, depth = reader.openTable(root, node)
		}
	}
	if reader.isTooComplex {
		return nil, ErrTooComplex
	}
	// Only the decoder rejects a key or a table that is defined twice.
	if err := toml.Unmarshal(data, new(map[string]any)); err != nil {
		return nil, &SyntaxError{Span: locateTOMLError(file, err), Reason: strings.TrimPrefix(err.Error(), "toml: ")}
	}
	return root, nil
}

func locateTOMLError(file *model.File, err error) model.Span {
	offset := 0
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		lineNumber, _ := invalid.Position()
		for range lineNumber - 1 {
			offset += strings.IndexByte(file.Text[offset:], '\n') + 1
		}
	}
	return file.LineAt(offset)
}

type tomlKey struct {
	table *Value
	name  string
}

// A tomlReader builds a Value from the expressions of a file.
type tomlReader struct {
	file         *model.File
	start        int // the offset in file of the parser's first byte
	children     map[tomlKey]*Value
	nodeCount    int
	isTooComplex bool
}

func (r *tomlReader) getSpan(node *unstable.Node) model.Span {
	start := r.start + int(node.Raw.Offset)
	return r.file.Span(start, start+int(node.Raw.Length))
}

func (r *tomlReader) newTable(span model.Span, depth int) *Value {
	r.nodeCount++
	r.isTooComplex = r.isTooComplex || r.nodeCount > MaxNodes || depth >= MaxDepth
	return &Value{Kind: Map, Span: span}
}

// resolveKey returns the value at node's dotted key below table, with its depth. It creates the missing ones as maps.
func (r *tomlReader) resolveKey(table *Value, node *unstable.Node, depth int) (*Value, int, model.Span) {
	var span model.Span
	for keys := node.Key(); keys.Next(); {
		if len(table.Items) > 0 {
			table = table.Items[len(table.Items)-1]
		}
		depth++
		span = r.getSpan(keys.Node())
		key := tomlKey{table: table, name: string(keys.Node().Data)}
		if r.children[key] == nil {
			r.children[key] = r.newTable(span, depth)
			table.Fields = append(table.Fields, Field{Key: key.name, Span: span, Value: r.children[key]})
		}
		table = r.children[key]
	}
	return table, depth, span
}

func (r *tomlReader) openTable(root *Value, header *unstable.Node) (*Value, int) {
	value, depth, span := r.resolveKey(root, header, 0)
	if header.Kind != unstable.ArrayTable {
		return value, depth
	}
	item := r.newTable(span, depth)
	value.Kind = List
	value.Items = append(value.Items, item)
	return item, depth
}

func (r *tomlReader) addKeyValue(table *Value, node *unstable.Node, depth int) {
	value, depth, _ := r.resolveKey(table, node, depth)
	r.populateValue(value, node.Value(), depth)
}

// populateValue keeps the span of a collection's key, because the parser gives no range for an array.
func (r *tomlReader) populateValue(value *Value, node *unstable.Node, depth int) {
	switch node.Kind {
	case unstable.Array:
		value.Kind = List
		for items := node.Children(); items.Next() && !r.isTooComplex; {
			item := r.newTable(value.Span, depth+1)
			r.populateValue(item, items.Node(), depth+1)
			value.Items = append(value.Items, item)
		}
		return
	case unstable.InlineTable:
		for entries := node.Children(); entries.Next() && !r.isTooComplex; {
			r.addKeyValue(value, entries.Node(), depth)
		}
		return
	case unstable.Bool:
		value.Kind = Bool
	case unstable.Integer, unstable.Float:
		value.Kind = Number
	default:
		value.Kind = String
	}
	value.Text = string(node.Data)
	if node.Raw.Length > 0 {
		value.Span = r.getSpan(node)
	}
}
