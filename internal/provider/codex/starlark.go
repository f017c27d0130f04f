package codex

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// maxCost bounds the evaluation of one file. A node, a list item and a byte that is copied or passed each cost 1.
const maxCost = 2_000_000

var errTooCostly = errors.New("its loops or values are too large")

// interpreter evaluates the subset of Starlark that rule files use: strings, lists, variables, +, for and
// comprehensions. It uses only the library's parser, because its evaluator does not bound memory.
type interpreter struct {
	file       *model.File
	lineStarts []int
	variables  map[string]*source.Value
	cost       int
	onCall     func(function string, arguments *source.Value) error
}

// evaluateStarlark passes each function call in file to onCall, with positional arguments keyed by their index.
// It returns a *source.SyntaxError for an invalid file, and another error for one outside the subset.
func evaluateStarlark(file *model.File, onCall func(function string, arguments *source.Value) error) error {
	in := &interpreter{file: file, lineStarts: []int{0}, variables: map[string]*source.Value{}, onCall: onCall}
	for line := range strings.Lines(file.Text) {
		in.lineStarts = append(in.lineStarts, in.lineStarts[len(in.lineStarts)-1]+len(line))
	}
	options := syntax.FileOptions{TopLevelControl: true}
	parsed, err := options.Parse("", strings.TrimPrefix(file.Text, model.BOM), 0)
	if invalid, ok := errors.AsType[syntax.Error](err); ok && !extendedSyntax().MatchString(file.Text) {
		return &source.SyntaxError{
			Span:   in.getLineSpan(invalid.Pos),
			Reason: "this is not valid Starlark (" + display.Quote(invalid.Msg) + ")",
		}
	} else if err != nil {
		return errors.New("it uses syntax that is particular to Codex, or is invalid")
	}
	return in.runStatements(parsed.Stmts)
}

// extendedSyntax matches f-strings and the definitions that can have type annotations. Only Codex parses those.
var extendedSyntax = lazy.Regexp(`(?m)[\s(\[,=+]f["']|^\s*def\s|^\w+\s*:`)

func (in *interpreter) getLineSpan(position syntax.Position) model.Span {
	index := min(max(int(position.Line), 1), max(len(in.lineStarts)-1, 1))
	start := in.lineStarts[index-1]
	line := in.file.Text[start:in.lineStarts[min(index, len(in.lineStarts)-1)]]
	return in.file.Span(start, start+len(strings.TrimRight(line, "\r\n")))
}

func newUnsupportedError(node syntax.Node) error {
	return fmt.Errorf("line %d has more than strings, lists, variables and loops", syntax.Start(node).Line)
}

func (in *interpreter) addCost(cost int) error {
	if in.cost += cost; in.cost > maxCost {
		return errTooCostly
	}
	return nil
}

func (in *interpreter) runStatements(statements []syntax.Stmt) error {
	for _, statement := range statements {
		if err := in.runStatement(statement); err != nil {
			return err
		}
	}
	return nil
}

func (in *interpreter) runStatement(statement syntax.Stmt) error {
	switch statement := statement.(type) {
	case *syntax.ExprStmt:
		_, err := in.evaluate(statement.X, 0)
		return err
	case *syntax.ForStmt:
		return in.runLoop(statement.Vars, statement.X, 0, func() error { return in.runStatements(statement.Body) })
	case *syntax.AssignStmt:
		if name, isName := statement.LHS.(*syntax.Ident); isName && statement.Op == syntax.EQ {
			value, err := in.evaluate(statement.RHS, 0)
			in.variables[name.Name] = value
			return err
		}
	}
	return newUnsupportedError(statement)
}

func (in *interpreter) runLoop(variable, iterable syntax.Expr, depth int, runBody func() error) error {
	list, err := in.evaluate(iterable, depth)
	if err != nil {
		return err
	}
	name, isName := variable.(*syntax.Ident)
	if !isName || !list.Is(source.List) {
		return newUnsupportedError(variable)
	}
	for _, item := range list.Items {
		in.variables[name.Name] = item
		if err := cmp.Or(in.addCost(1), runBody()); err != nil {
			return err
		}
	}
	return nil
}

func (in *interpreter) evaluate(expression syntax.Expr, depth int) (*source.Value, error) {
	if depth++; depth > source.MaxDepth || in.addCost(1) != nil {
		return nil, errTooCostly
	}
	switch node := expression.(type) {
	case *syntax.Literal:
		if text, isString := node.Value.(string); isString {
			return &source.Value{Kind: source.String, Text: text, Span: in.getLineSpan(node.TokenPos)}, nil
		}
	case *syntax.Ident:
		if value := in.variables[node.Name]; value != nil {
			return value, nil
		}
	case *syntax.ParenExpr:
		return in.evaluate(node.X, depth)
	case *syntax.ListExpr:
		list := &source.Value{Kind: source.List, Span: in.getLineSpan(node.Lbrack)}
		for _, item := range node.List {
			if err := in.appendItem(list, item, depth); err != nil {
				return nil, err
			}
		}
		return list, nil
	case *syntax.Comprehension:
		return in.evaluateComprehension(node, depth)
	case *syntax.BinaryExpr:
		return in.evaluateSum(node, depth)
	case *syntax.CallExpr:
		return in.evaluateCall(node, depth)
	}
	return nil, newUnsupportedError(expression)
}

func (in *interpreter) appendItem(list *source.Value, item syntax.Expr, depth int) error {
	value, err := in.evaluate(item, depth)
	list.Items = append(list.Items, value)
	return err
}

func (in *interpreter) evaluateComprehension(node *syntax.Comprehension, depth int) (*source.Value, error) {
	clause, isFor := node.Clauses[0].(*syntax.ForClause)
	if !isFor || node.Curly || len(node.Clauses) > 1 {
		return nil, newUnsupportedError(node)
	}
	// The variable is local to the comprehension.
	if name, isName := clause.Vars.(*syntax.Ident); isName {
		outer := in.variables[name.Name]
		defer func() { in.variables[name.Name] = outer }()
	}
	list := &source.Value{Kind: source.List, Span: in.getLineSpan(node.Lbrack)}
	return list, in.runLoop(clause.Vars, clause.X, depth, func() error { return in.appendItem(list, node.Body, depth) })
}

func (in *interpreter) evaluateSum(node *syntax.BinaryExpr, depth int) (*source.Value, error) {
	left, err := in.evaluate(node.X, depth)
	if err != nil {
		return nil, err
	}
	right, err := in.evaluate(node.Y, depth)
	if err != nil {
		return nil, err
	}
	if node.Op != syntax.PLUS || left.Kind != right.Kind {
		return nil, newUnsupportedError(node)
	}
	if err := in.addCost(len(left.Text) + len(right.Text) + len(left.Items) + len(right.Items)); err != nil {
		return nil, err
	}
	sum := *left
	sum.Text += right.Text
	sum.Items = slices.Concat(left.Items, right.Items)
	return &sum, nil
}

func (in *interpreter) evaluateCall(node *syntax.CallExpr, depth int) (*source.Value, error) {
	function, isName := node.Fn.(*syntax.Ident)
	if !isName || !shell.ContainsWord("prefix_rule network_rule host_executable", function.Name) {
		return nil, newUnsupportedError(node)
	}
	arguments := &source.Value{Kind: source.Map, Span: in.getLineSpan(function.NamePos)}
	for i, argument := range node.Args {
		key := strconv.Itoa(i)
		if named, isBinary := argument.(*syntax.BinaryExpr); isBinary && named.Op == syntax.EQ {
			name, _ := named.X.(*syntax.Ident) // the parser accepts nothing else before =
			key, argument = name.Name, named.Y
		}
		value, err := in.evaluate(argument, depth)
		if err == nil {
			err = in.addValueCost(value, 0)
		}
		if err != nil {
			return nil, err
		}
		arguments.Fields = append(arguments.Fields, source.Field{Key: key, Span: value.Span, Value: value})
	}
	return &source.Value{}, in.onCall(function.Name, arguments)
}

// addValueCost counts the expanded size of a value, whose items may be shared.
func (in *interpreter) addValueCost(value *source.Value, depth int) error {
	if depth > source.MaxDepth {
		return errTooCostly
	}
	for _, item := range value.Items {
		if err := in.addValueCost(item, depth+1); err != nil {
			return err
		}
	}
	return in.addCost(1 + len(value.Text))
}
