package permissions

import (
	"slices"
	"strings"
	"sync"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
)

// wholeTool is the group of the rules that have no specifier. Their patterns match the names of tools.
const wholeTool = ""

// A rule is a permission rule that is ready to be matched.
type rule struct {
	settings.Rule
	list          model.Decision // the list that contains it
	group         string         // wholeTool, or the tool whose arguments the patterns match
	patterns      []pattern      // the rule matches what any of these does
	negated       bool           // a path rule that starts with "!", which makes an exception to earlier rules
	hasExceptions bool           // a path rule whose list has a negated rule
	position      int            // in its list
}

func compileRule(parsedRule settings.Rule, list model.Decision) *rule {
	r := &rule{Rule: parsedRule, list: list, group: getGoverningTool(parsedRule.Tool)}
	specifier := unescape(parsedRule.Specifier)
	switch kind := getArgumentKind(parsedRule.Tool); {
	case specifier == "" || kind == hostKind && specifier == "domain:*":
		r.group = wholeTool
		r.patterns = []pattern{newWildcard(unescape(parsedRule.Pattern()))}
	case kind == pathKind:
		specifier, r.negated = strings.CutPrefix(specifier, "!")
		r.patterns = []pattern{compilePathGlob(specifier, list)}
	case kind == hostKind:
		r.patterns = []pattern{compileHostGlob(strings.TrimPrefix(specifier, "domain:"))}
	case parsedRule.Tool == "PowerShell":
		r.patterns = compileCommandPatterns(strings.ToLower(specifier))
	case parsedRule.Tool == "Skill":
		r.patterns = compileSkillPatterns(strings.TrimPrefix(specifier, "/"))
	case kind == commandKind:
		r.patterns = compileCommandPatterns(specifier)
	default:
		r.patterns = []pattern{newWildcard(specifier)}
	}
	return r
}

// unescape removes the backslashes that Claude Code writes before parentheses and backslashes when it saves a rule.
// It also replaces the control characters to which this package gives a meaning.
func unescape(specifier string) string {
	if !strings.ContainsAny(specifier, "\\\x00\x01\x02") {
		return specifier
	}
	return unescaper().Replace(specifier)
}

var unescaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\(`, "(", `\)`, ")", `\\`, `\`, "\x00", "\u2400", "\x01", "\u2401", "\x02", "\u2402")
})

// compileCommandPatterns compiles the specifier of a Bash rule. `git:*` and `git *` match git alone, or before a space.
func compileCommandPatterns(specifier string) []pattern {
	if prefix, ok := strings.CutSuffix(specifier, ":*"); ok {
		return []pattern{wildcard{prefix}, wildcard{prefix + " ", ""}} // a star in the prefix is literal
	}
	if !strings.Contains(specifier, "*") {
		return []pattern{wildcard{specifier}}
	}
	parts := newWildcard(strings.TrimSpace(specifier))
	if prefix, ok := strings.CutSuffix(parts[0], " "); ok && len(parts) == 2 && parts[1] == "" {
		return []pattern{wildcard{prefix}, parts}
	}
	return []pattern{parts}
}

// compileSkillPatterns compiles the specifier of a Skill rule. `kit:*` matches every skill whose name starts with kit.
func compileSkillPatterns(specifier string) []pattern {
	for _, ending := range []string{":*", " *"} {
		if prefix, ok := strings.CutSuffix(specifier, ending); ok {
			return []pattern{wildcard{prefix, ""}}
		}
	}
	return []pattern{newWildcard(specifier)}
}

// getWidestPattern returns the pattern that matches the most.
func (r *rule) getWidestPattern() pattern { return r.patterns[len(r.patterns)-1] }

// getGlob returns the pattern of a rule for paths.
func (r *rule) getGlob() glob {
	pattern, _ := r.getWidestPattern().(glob)
	return pattern
}

// isExactCommand reports whether the rule matches one command and no other.
func (r *rule) isExactCommand() bool {
	parts, ok := r.getWidestPattern().(wildcard)
	return ok && getArgumentKind(r.group) == commandKind && parts.isExact()
}

func (r *rule) matches(text string) bool {
	return slices.ContainsFunc(r.patterns, func(p pattern) bool { return p.matches(text) })
}

// matchesCall reports whether the rule's patterns match call. It does not split compound commands.
func (r *rule) matchesCall(call model.Call) bool {
	if r.group == wholeTool {
		return r.matches(call.Tool)
	}
	return r.group == getGoverningTool(call.Tool) && r.matches(normalizeArgument(call))
}

// normalizeArgument returns a call's argument in the form that patterns match.
func normalizeArgument(call model.Call) string {
	switch {
	case getArgumentKind(call.Tool) == pathKind:
		return resolvePath(workingDir, call.Argument)
	case getArgumentKind(call.Tool) == hostKind:
		return convertHostToPath(parseHost(call.Argument))
	case call.Tool == "PowerShell":
		return strings.ToLower(call.Argument)
	case call.Tool == "Skill":
		name, _, _ := strings.Cut(strings.TrimPrefix(call.Argument, "/"), " ")
		return name
	}
	return call.Argument
}
