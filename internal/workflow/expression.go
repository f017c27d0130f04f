package workflow

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/xslices"

	"github.com/rhysd/actionlint"
)

// maxExpressionBytes is GitHub's limit on the length of an expression. It also bounds the parser's recursion.
const maxExpressionBytes = 21_000

// parseExpression parses the content of ${{ ... }}. It returns nil for invalid syntax.
func parseExpression(text string) actionlint.ExprNode {
	if len(text) > maxExpressionBytes {
		return nil
	}
	node, err := actionlint.NewExprParser().Parse(actionlint.NewExprLexer(text + "}}"))
	if err != nil {
		return nil
	}
	return node
}

// formatExpression returns node in lower case, in a form that does not depend on spacing or on the index syntax.
func formatExpression(node actionlint.ExprNode) string {
	switch node := node.(type) {
	case *actionlint.VariableNode:
		return strings.ToLower(node.Name)
	case *actionlint.ObjectDerefNode:
		return formatExpression(node.Receiver) + "." + strings.ToLower(node.Property)
	case *actionlint.ArrayDerefNode:
		return formatExpression(node.Receiver) + ".*"
	case *actionlint.IndexAccessNode:
		if key, isString := node.Index.(*actionlint.StringNode); isString {
			return formatExpression(node.Operand) + "." + strings.ToLower(key.Value)
		}
		return formatExpression(node.Operand) + "[" + formatExpression(node.Index) + "]"
	case *actionlint.NotOpNode:
		return "!" + formatExpression(node.Operand)
	case *actionlint.CompareOpNode:
		return fmt.Sprintf("(%s %s %s)", formatExpression(node.Left), node.Kind, formatExpression(node.Right))
	case *actionlint.LogicalOpNode:
		return fmt.Sprintf("(%s %s %s)", formatExpression(node.Left), node.Kind, formatExpression(node.Right))
	case *actionlint.FuncCallNode:
		arguments := xslices.Map(node.Args, formatExpression)
		return strings.ToLower(node.Callee) + "(" + strings.Join(arguments, ", ") + ")"
	}
	return strings.ToLower(node.Token().Value)
}

// listReferences returns the context paths, such as "github.event.issue.body", whose values can be part of text after
// interpolation. A path that is only compared is omitted.
func listReferences(text string) []string {
	var references []string
	replaceExpressions(text, func(expression string) string {
		node := parseExpression(expression)
		if annotated, _, found := strings.CutLast(expression, " #"); found && node == nil {
			node = parseExpression(annotated) // without the digest that annotateExpression adds
		}
		references = appendReferences(references, node)
		return ""
	})
	return references
}

func appendReferences(references []string, node actionlint.ExprNode) []string {
	switch node := node.(type) {
	case *actionlint.LogicalOpNode:
		if node.Kind == actionlint.LogicalOpNodeKindOr {
			references = appendReferences(references, node.Left)
		}
		return appendReferences(references, node.Right)
	case *actionlint.FuncCallNode:
		if slices.Contains([]string{"format", "fromjson", "join", "tojson", "case"}, strings.ToLower(node.Callee)) {
			for _, argument := range node.Args {
				references = appendReferences(references, argument)
			}
		}
	case *actionlint.VariableNode, *actionlint.ObjectDerefNode, *actionlint.ArrayDerefNode, *actionlint.IndexAccessNode:
		receiver := findReceiver(node)
		if _, isContext := receiver.(*actionlint.VariableNode); !isContext {
			return appendReferences(references, receiver)
		}
		return append(references, formatExpression(node))
	}
	return references
}

// findReceiver returns the expression at the start of a chain of property accesses.
func findReceiver(node actionlint.ExprNode) actionlint.ExprNode {
	switch node := node.(type) {
	case *actionlint.ObjectDerefNode:
		return findReceiver(node.Receiver)
	case *actionlint.ArrayDerefNode:
		return findReceiver(node.Receiver)
	case *actionlint.IndexAccessNode:
		return findReceiver(node.Operand)
	}
	return node
}

// containsAny reports whether text contains one of the substrings, which whitespace separates.
func containsAny(text, substrings string) bool {
	for substring := range strings.FieldsSeq(substrings) {
		if strings.Contains(text, substring) {
			return true
		}
	}
	return false
}
