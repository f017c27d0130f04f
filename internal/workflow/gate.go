package workflow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rhysd/actionlint"

	"agentgate/internal/model"
	"agentgate/internal/source"
)

// maxAlternatives limits a condition's disjunctive normal form. A larger condition is compared as a whole.
const maxAlternatives = 64

// Gate is the part of a step's enclosing `if` conditions that determines who can start it.
type Gate struct {
	// Alternatives is in disjunctive normal form: each element is a conjunction. An empty list is always true.
	Alternatives [][]Predicate
	Span         model.Span
}

// FindRemovedPredicate returns an actor check of g that an added alternative of other does not require.
func (g Gate) FindRemovedPredicate(other Gate) (removed Predicate, found bool) {
	alternatives := other.Alternatives
	if len(alternatives) == 0 {
		alternatives = [][]Predicate{nil}
	}
	for _, alternative := range alternatives {
		if g.isImpliedBy(alternative) || g.coversEachValue(alternative) {
			continue
		}
		for _, predicate := range slices.Concat(g.Alternatives...) {
			if predicate.ChecksActor && !impliesPredicate(alternative, predicate) {
				return predicate, true
			}
		}
	}
	return Predicate{}, false
}

// ChecksActor reports whether every alternative has a predicate that checks the actor.
func (g Gate) ChecksActor() bool {
	for _, alternative := range g.Alternatives {
		if !slices.ContainsFunc(alternative, func(predicate Predicate) bool { return predicate.ChecksActor }) {
			return false
		}
	}
	return len(g.Alternatives) > 0
}

// coversEachValue reports whether alternative has a list of values, each of which some alternative of g allows. So
// `contains(fromJSON('["a", "b"]'), x)` equals `x == 'a' || x == 'b'`.
func (g Gate) coversEachValue(alternative []Predicate) bool {
	index := slices.IndexFunc(alternative, func(p Predicate) bool { return p.isAllowlist() && len(p.values) > 1 })
	if index < 0 || len(alternative[index].values) > maxAlternatives {
		return false
	}
	narrowed := slices.Clone(alternative)
	return !slices.ContainsFunc(alternative[index].values, func(value string) bool {
		narrowed[index].values = []string{value}
		return !g.isImpliedBy(narrowed)
	})
}

func (g Gate) isImpliedBy(conjunction []Predicate) bool {
	return slices.ContainsFunc(g.Alternatives, func(alternative []Predicate) bool {
		return !slices.ContainsFunc(
			alternative,
			func(old Predicate) bool { return !impliesPredicate(conjunction, old) },
		)
	})
}

func impliesPredicate(conjunction []Predicate, required Predicate) bool {
	return slices.ContainsFunc(conjunction, func(predicate Predicate) bool { return predicate.implies(required) })
}

// and returns the conjunction of g and other.
func (g Gate) and(other Gate) Gate {
	if len(other.Alternatives) == 0 {
		return g
	}
	if len(g.Alternatives) == 0 {
		return other
	}
	return Gate{Alternatives: distributeAnd(g.Alternatives, other.Alternatives), Span: cmp.Or(g.Span, other.Span)}
}

func distributeAnd(left, right [][]Predicate) [][]Predicate {
	if len(left)*len(right) > maxAlternatives {
		return [][]Predicate{{collapsePredicates(left), collapsePredicates(right)}}
	}
	var product [][]Predicate
	for _, first := range left {
		for _, second := range right {
			predicates := slices.Concat(first, second)
			if len(predicates) > maxAlternatives {
				predicates = []Predicate{collapsePredicates([][]Predicate{predicates})}
			}
			product = append(product, predicates)
		}
	}
	return product
}

// collapsePredicates returns one opaque predicate for a condition that exceeds maxAlternatives.
func collapsePredicates(alternatives [][]Predicate) Predicate {
	var texts []string
	for _, alternative := range alternatives {
		for _, predicate := range alternative {
			texts = append(texts, predicate.Text)
		}
		texts = append(texts, "||")
	}
	return newOpaquePredicate("a long condition #" + model.Digest(texts...)[:12])
}

func newOpaquePredicate(text string) Predicate {
	return Predicate{Text: text, ChecksActor: true, subject: text}
}

func readGate(condition *source.Value) Gate {
	if condition == nil || condition.Is(source.Null) {
		return Gate{}
	}
	text := replaceExpressions(condition.Text, func(expression string) string { return expression })
	node := parseExpression(text)
	if node == nil {
		predicate := newOpaquePredicate(strings.Join(strings.Fields(text), " "))
		return Gate{Alternatives: [][]Predicate{{predicate}}, Span: condition.Span}
	}
	tokens, _, _ := actionlint.LexExpression(text + "}}") // text has been parsed
	parser := conditionParser{text: text, tokens: tokens}
	return Gate{Alternatives: parser.convert(node, "", false), Span: condition.Span}
}

// A conditionParser converts one condition to disjunctive normal form.
type conditionParser struct {
	text   string
	tokens []*actionlint.Token
}

// convert keeps only the predicates on the actor and the event. text is that of an enclosing negation, or "".
func (p conditionParser) convert(node actionlint.ExprNode, text string, isNegated bool) [][]Predicate {
	if operation, isLogical := node.(*actionlint.LogicalOpNode); isLogical {
		left := p.convert(operation.Left, text, isNegated)
		right := p.convert(operation.Right, text, isNegated)
		if (operation.Kind == actionlint.LogicalOpNodeKindAnd) != isNegated {
			return distributeAnd(left, right)
		}
		alternatives := slices.Concat(left, right)
		if len(alternatives) > maxAlternatives {
			return [][]Predicate{{collapsePredicates(alternatives)}}
		}
		return alternatives
	}
	if text == "" {
		text = p.findSourceText(node)
	}
	if negation, isNot := node.(*actionlint.NotOpNode); isNot {
		return p.convert(negation.Operand, text, !isNegated)
	}
	if predicate, isRelevant := newPredicate(node, text, isNegated); isRelevant {
		return [][]Predicate{{predicate}}
	}
	return [][]Predicate{nil}
}

// findSourceText returns the text of an operand of && or ||, with single spaces. The parser gives only its start.
func (p conditionParser) findSourceText(node actionlint.ExprNode) string {
	start := node.Token().Offset
	first, _ := slices.BinarySearchFunc(p.tokens, start, func(token *actionlint.Token, offset int) int {
		return token.Offset - offset
	})
	end := len(p.text)
	depth := 0
	for _, token := range p.tokens[first:] {
		switch token.Kind {
		case actionlint.TokenKindLeftParen:
			depth++
		case actionlint.TokenKindRightParen:
			depth--
		}
		if depth < 0 || depth == 0 && (token.Kind == actionlint.TokenKindAnd || token.Kind == actionlint.TokenKindOr) {
			end = token.Offset
			break
		}
	}
	return strings.Join(strings.Fields(p.text[start:end]), " ")
}

// jobGates computes and caches the gates of one workflow's jobs.
type jobGates struct {
	jobs  map[string]*source.Value
	gates map[string]Gate
}

func newJobGates(jobs *source.Value) *jobGates {
	gates := &jobGates{jobs: map[string]*source.Value{}, gates: map[string]Gate{}}
	for _, entry := range jobs.Entries() {
		gates.jobs[entry.Key] = entry.Value
	}
	return gates
}

// getGate returns the gate of the job id, including those of its `needs` and its environment's reviewers.
func (g *jobGates) getGate(id string) Gate {
	if gate, found := g.gates[id]; found {
		return gate
	}
	g.gates[id] = Gate{} // This terminates a cycle in `needs`.
	job := g.jobs[id]
	gate := readGate(job.Get("if"))
	if environment := job.Get("environment"); environment != nil {
		name := cmp.Or(environment.Get("name"), environment).Text
		predicate := newOpaquePredicate(environmentPrefix + name)
		gate = gate.and(Gate{Alternatives: [][]Predicate{{predicate}}, Span: environment.Span})
	}
	if !runsAfterSkippedJobs(job.Get("if").Str()) {
		for _, required := range listScalars(job.Get("needs")) {
			gate = gate.and(g.getGate(required.Text))
		}
	}
	g.gates[id] = gate
	return gate
}

func runsAfterSkippedJobs(condition string) bool {
	return strings.Contains(condition, "always()") || strings.Contains(condition, "cancelled()")
}
