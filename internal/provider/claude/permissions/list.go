package permissions

import (
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

// A ruleList contains the effective rules of one list: allow, ask or deny.
type ruleList struct {
	rules      []*rule
	exceptions []*rule           // those of the rules that are negated
	indexes    map[string]*index // by group
}

func newRuleList(release *catalog.Release, parsedRule []settings.Rule, list model.Decision) *ruleList {
	l := &ruleList{indexes: map[string]*index{}}
	seen := make(map[string]bool, len(parsedRule))
	for _, parsed := range parsedRule {
		problem, _ := findSyntaxProblem(release, parsed, list)
		if problem.isInert || seen[parsed.Text] {
			continue
		}
		r := compileRule(parsed, list)
		seen[parsed.Text] = true
		l.add(r)
	}
	for _, r := range l.rules {
		r.hasExceptions = len(l.exceptions) > 0 && getArgumentKind(r.group) == pathKind
	}
	return l
}

func (l *ruleList) add(r *rule) {
	r.position = len(l.rules)
	l.rules = append(l.rules, r)
	if r.negated {
		l.exceptions = append(l.exceptions, r)
	}
	if l.indexes[r.group] == nil {
		l.indexes[r.group] = &index{}
	}
	for _, p := range r.patterns {
		l.indexes[r.group].add(p, r)
	}
}

// findRule returns the first rule of the group that matches the text and passes the filter, or nil. As in gitignore, an
// exception cancels the rules before it, unless they match a directory that contains the path.
func (l *ruleList) findRule(group, text string, filter func(*rule) bool) *rule {
	var matching []*rule
	lastException := -1
	for candidate := range l.indexes[group].findCandidates(text) {
		r := candidate.rule
		switch {
		case !candidate.pattern.matches(text):
		case r.negated:
			lastException = max(lastException, r.position)
		case filter == nil || filter(r):
			matching = append(matching, r)
		}
	}
	var first *rule
	for _, r := range matching {
		inForce := r.position > lastException || r.list != model.DecisionAllow && r.matches(getParentDirectory(text))
		if inForce && (first == nil || r.position < first.position) {
			first = r
		}
	}
	return first
}

// covers reports whether one of the list's rules that pass the filter certainly matches all that a pattern does.
func (l *ruleList) covers(group string, p pattern, filter func(*rule) bool) bool {
	for candidate := range l.indexes[group].findCandidates(p.instantiate(wildcardSentinel)) {
		r := candidate.rule
		if !r.negated && candidate.pattern.covers(p) && filter(r) {
			return true
		}
	}
	return false
}
