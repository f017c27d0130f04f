package workflow

import (
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/rhysd/actionlint"
)

// Predicate is one comparison in a condition.
type Predicate struct {
	// Text is the source text, including an enclosing negation. It is part of a grant's key.
	Text string
	// ChecksActor is false for a predicate that only tests the kind of event.
	ChecksActor bool

	// The predicate holds if the operator is true for the subject and one of the values. All are in lower case.
	subject   string
	operator  operator
	values    []string
	isNegated bool
}

type operator string

const (
	operatorOpaque   operator = "" // the subject is the whole expression
	operatorEquals   operator = "=="
	operatorContains operator = "contains"
	operatorPrefix   operator = "startswith"
	operatorSuffix   operator = "endswith"
)

const (
	// actorKeywords identify a predicate that depends on the actor, or on an action that requires write access.
	actorKeywords = `actor author_association sender .user. head.repo head_repository label needs. .outputs. assignee
		merged review.state`
	// eventKeywords identify a predicate on the kind of event, or on the repository's visibility.
	eventKeywords = `github.event_name github.event.action github.event.issue.pull_request github.event.workflow_run.
		github.event.repository.private github.event.repository.visibility`
)

// newPredicate converts a node that is not a logical operation. It returns false if the node tests neither the actor
// nor the kind of event.
func newPredicate(node actionlint.ExprNode, text string, isNegated bool) (Predicate, bool) {
	formatted := formatExpression(node)
	predicate := Predicate{Text: text, subject: formatted, isNegated: isNegated}
	predicate.ChecksActor = containsAny(formatted, actorKeywords)
	switch node := node.(type) {
	case *actionlint.BoolNode:
		return Predicate{Text: text, ChecksActor: true, subject: "false"}, node.Value == isNegated
	case *actionlint.CompareOpNode:
		predicate.readComparison(node)
	case *actionlint.FuncCallNode:
		predicate.readCall(node)
	}
	return predicate, predicate.ChecksActor || containsAny(formatted, eventKeywords)
}

func (p *Predicate) readComparison(node *actionlint.CompareOpNode) {
	if !node.Kind.IsEqualityOp() {
		return
	}
	p.isNegated = p.isNegated != (node.Kind == actionlint.CompareOpNodeKindNotEq)
	operands := []string{formatExpression(node.Left), formatExpression(node.Right)}
	slices.Sort(operands)
	p.subject = strings.Join(operands, " == ")
	for _, pair := range [][2]actionlint.ExprNode{{node.Left, node.Right}, {node.Right, node.Left}} {
		switch literal := pair[1].(type) {
		case *actionlint.StringNode:
			p.setTest(pair[0], operatorEquals, literal.Value)
		case *actionlint.NullNode:
			p.subject = formatExpression(pair[0])
			p.isNegated = !p.isNegated
		case *actionlint.BoolNode:
			p.isNegated = p.isNegated == literal.Value
			p.subject = formatExpression(pair[0])
			if call, isCall := pair[0].(*actionlint.FuncCallNode); isCall {
				p.readCall(call)
			}
		default:
			continue
		}
		return
	}
}

func (p *Predicate) readCall(call *actionlint.FuncCallNode) {
	name := operator(strings.ToLower(call.Callee))
	if len(call.Args) != 2 || name != operatorContains && name != operatorPrefix && name != operatorSuffix {
		return
	}
	if literal, isString := call.Args[1].(*actionlint.StringNode); isString {
		p.setTest(call.Args[0], name, literal.Value)
	} else if values := readLiteralList(call.Args[0]); values != nil && name == operatorContains {
		p.setTest(call.Args[1], operatorEquals, values...)
	}
}

// readLiteralList returns the elements of fromJSON('[...]'), or nil.
func readLiteralList(node actionlint.ExprNode) []string {
	call, isCall := node.(*actionlint.FuncCallNode)
	if !isCall || len(call.Args) != 1 || !strings.EqualFold(call.Callee, "fromJSON") {
		return nil
	}
	var values []string
	literal, isString := call.Args[0].(*actionlint.StringNode)
	if !isString || json.Unmarshal([]byte(literal.Value), &values) != nil {
		return nil
	}
	return values
}

func (p *Predicate) setTest(subject actionlint.ExprNode, test operator, values ...string) {
	p.subject = formatExpression(subject)
	if p.subject == "github.event.sender.login" {
		p.subject = "github.actor"
	}
	p.operator = test
	for _, value := range values {
		p.values = append(p.values, strings.ToLower(value))
	}
}

// accepts reports whether the predicate holds when its subject has the value actual. The operator must not be opaque.
func (p Predicate) accepts(actual string) bool {
	return p.isNegated != slices.ContainsFunc(p.values, func(value string) bool {
		switch p.operator {
		case operatorContains:
			return strings.Contains(actual, value)
		case operatorPrefix:
			return strings.HasPrefix(actual, value)
		case operatorSuffix:
			return strings.HasSuffix(actual, value)
		}
		return actual == value
	})
}

// isAllowlist reports whether the predicate holds only for the listed values.
func (p Predicate) isAllowlist() bool { return p.operator == operatorEquals && !p.isNegated }

// implies reports whether other holds whenever p does.
func (p Predicate) implies(other Predicate) bool {
	rejectsValue := func(value string) bool { return !other.accepts(value) }
	switch {
	case p.subject == "false":
		return true
	case p.subject != other.subject:
		blocksEveryBot := p.isNegated && p.operator == operatorEquals && strings.HasSuffix(p.subject, ".type") &&
			slices.Contains(p.values, "bot")
		return other.blocksOnlyBots() && (blocksEveryBot || p.allowsOnlyUsers()) &&
			findRole(p.subject) == findRole(other.subject)
	case p.isAllowlist() && other.operator != operatorOpaque:
		return !slices.ContainsFunc(p.values, rejectsValue)
	case p.isNegated && p.operator != operatorOpaque && other.isNegated && other.operator == operatorEquals:
		return !slices.ContainsFunc(other.values, p.accepts)
	}
	return p.operator == other.operator && p.isNegated == other.isNegated && slices.Equal(p.values, other.values)
}

func (p Predicate) blocksOnlyBots() bool {
	isUser := func(value string) bool { return value != "bot" && !strings.HasSuffix(value, "[bot]") }
	return p.isNegated && p.operator != operatorOpaque && !slices.ContainsFunc(p.values, isUser)
}

// allowsOnlyUsers reports whether the predicate lists logins or associations, of which none can be a bot's.
func (p Predicate) allowsOnlyUsers() bool {
	mayBeBot := func(value string) bool {
		return strings.HasSuffix(value, "[bot]") || slices.Contains(outsiderAssociations, value)
	}
	isAccount := containsAny(p.subject, "github.actor .login .author_association")
	return p.isAllowlist() && isAccount && !slices.ContainsFunc(p.values, mayBeBot)
}
