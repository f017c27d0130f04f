package codex

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// maxExpansions bounds the commands that the alternatives of one pattern are expanded to.
const maxExpansions = 64

var ruleDecisions = map[string]model.Decision{
	"allow": model.DecisionAllow, "prompt": model.DecisionAsk, "forbidden": model.DecisionDeny,
}

// prefixRule is a call of prefix_rule.
type prefixRule struct {
	// Pattern holds the alternatives for each of a command's first words.
	Pattern  [][]string     `json:"pattern"`
	Decision model.Decision `json:"decision"`
	span     model.Span
}

func (r *prefixRule) matches(words []string) bool {
	if len(words) < len(r.Pattern) {
		return false
	}
	for i, alternatives := range r.Pattern {
		if !slices.Contains(alternatives, words[i]) {
			return false
		}
	}
	return true
}

func (r *prefixRule) isStricterThan(other *prefixRule) bool {
	order := []model.Decision{model.DecisionAllow, model.DecisionAsk, model.DecisionDeny}
	return slices.Index(order, r.Decision) > slices.Index(order, other.Decision)
}

// formatPattern returns text such as `gh {pr,issue} close`.
func (r *prefixRule) formatPattern() string {
	parts := make([]string, len(r.Pattern))
	for i, alternatives := range r.Pattern {
		quoted := slices.Clone(alternatives)
		for j, token := range quoted {
			if needsQuotes(token) {
				quoted[j] = strconv.Quote(token)
			}
		}
		parts[i] = strings.Join(quoted, ",")
		if len(alternatives) > 1 {
			parts[i] = "{" + parts[i] + "}"
		}
	}
	return strings.Join(parts, " ")
}

func needsQuotes(token string) bool {
	return token == "" || strings.ContainsAny(token, " \t\r\n\"'`\\$&|;<>(){}[]*?~#!,")
}

// findDeadToken returns a token that was probably meant as several words or as a wildcard.
func (r *prefixRule) findDeadToken() (string, bool) {
	for i, alternatives := range r.Pattern {
		for _, token := range alternatives {
			if token == "*" || i == 0 && !strings.Contains(token, "/") && strings.ContainsAny(token, " *") {
				return token, true
			}
		}
	}
	return "", false
}

// describe omits the patterns of a rule that they cannot express.
func (r *prefixRule) describe() base.Rule {
	rule := base.Rule{Text: r.formatPattern(), Decision: r.Decision, Span: r.span}
	_, isDead := r.findDeadToken()
	prefixes := []string{""}
	for _, alternatives := range r.Pattern {
		var extended []string
		for _, token := range alternatives {
			if needsQuotes(token) && (!isDead || r.Decision == model.DecisionAllow) ||
				len(extended)+len(prefixes) > maxExpansions {
				return rule
			}
			for _, prefix := range prefixes {
				extended = append(extended, prefix+" "+token)
			}
		}
		prefixes = extended
	}
	for _, prefix := range prefixes {
		rule.Patterns = append(rule.Patterns, "Bash("+prefix[1:]+":*)")
	}
	return rule
}

// ruleFile is the result of evaluating a .rules file.
type ruleFile struct {
	rules []prefixRule
	// problem makes Codex drop all rules.
	problem *model.Problem
	// limitation says why agentgate could not evaluate the rest of the file.
	limitation string
}

func parseRuleFile(file *model.File) ruleFile {
	var parsed ruleFile
	err := evaluateStarlark(file, func(function string, arguments *source.Value) error {
		if function != "prefix_rule" {
			// The remaining rules still apply.
			parsed.limitation = "agentgate does not model " + display.Quote(function)
			return nil
		}
		rule, err := newPrefixRule(arguments)
		parsed.rules = append(parsed.rules, rule)
		return err
	})
	if invalid, ok := errors.AsType[*source.SyntaxError](err); ok {
		return ruleFile{problem: model.NewProblem(invalid.Span, "%s", invalid.Reason)}
	} else if err != nil {
		parsed.limitation = "agentgate cannot evaluate it, because " + err.Error()
	}
	return parsed
}

func newRuleError(span model.Span, format string, args ...any) error {
	return &source.SyntaxError{Span: span, Reason: fmt.Sprintf(format, args...)}
}

func newPrefixRule(arguments *source.Value) (prefixRule, error) {
	rule := prefixRule{Decision: model.DecisionAllow, span: arguments.Span}
	for _, argument := range arguments.Fields {
		if !shell.ContainsWord("0 1 pattern decision match not_match justification canonical_matching", argument.Key) {
			return rule, newRuleError(argument.Span, "`prefix_rule` has no parameter %s", display.Quote(argument.Key))
		}
	}
	if decision := cmp.Or(arguments.Get("decision"), arguments.Get("1")); decision != nil {
		if rule.Decision = ruleDecisions[decision.Str()]; rule.Decision == "" {
			const format = "the decision %s is not `allow`, `prompt` or `forbidden`"
			return rule, newRuleError(decision.Span, format, display.Quote(decision.Text))
		}
	}
	for _, token := range cmp.Or(arguments.Get("pattern"), arguments.Get("0")).Elements() {
		alternatives := token.Strings()
		if token.Is(source.String) {
			alternatives = []string{token.Text}
		}
		if len(alternatives) == 0 {
			return rule, newRuleError(token.Span, "a token must be a string or a list of strings")
		}
		rule.Pattern = append(rule.Pattern, alternatives)
	}
	if rule.Pattern == nil {
		return rule, newRuleError(arguments.Span, "`pattern` must be a list with at least one token")
	}
	return rule, cmp.Or(rule.checkExamples(arguments, "match"), rule.checkExamples(arguments, "not_match"))
}

func (r *prefixRule) checkExamples(arguments *source.Value, parameter string) error {
	for _, example := range arguments.Get(parameter).Elements() {
		words := example.Strings()
		if example.Is(source.String) {
			fields, err := shell.ExpandWords(example.Text)
			if err != nil || strings.ContainsAny(example.Text, "$`~{") {
				continue // Codex only removes quotes, so its words may differ
			}
			for _, field := range fields {
				words = append(words, field.Text)
			}
		}
		// Codex also tries the base name of an absolute path.
		if len(words) > 0 && !path.IsAbs(words[0]) && r.matches(words) != (parameter == "match") {
			return newRuleError(
				example.Span,
				"the `%s` example %s fails",
				parameter,
				display.Quote(strings.Join(words, " ")),
			)
		}
	}
	return nil
}

func (l *layers) addRuleFile(loader *base.Loader, session model.Subject, file *base.File) {
	parsed := parseRuleFile(file.File)
	l.rules = slices.Concat(l.rules, parsed.rules)
	if problem := parsed.problem; problem != nil {
		l.isRulesBroken = true
		file.Problem = problem
		loader.Report("invalid-settings", session, problem.Span,
			"Codex drops the rules of all files, including the user's, because %s.", problem.Cause)
	}
	if parsed.limitation != "" {
		l.isRulesIncomplete = true
		loader.AddUnreadable(file.File, parsed.limitation)
	}
	checkRules(loader, session, parsed.rules)
}
