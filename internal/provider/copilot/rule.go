package copilot

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/tree"
)

// ruleKind says what a rule is matched against. The values are stored.
type ruleKind string

const (
	kindShell     ruleKind = "shell"
	kindRead      ruleKind = "read"
	kindWrite     ruleKind = "write"
	kindURL       ruleKind = "url"
	kindSkill     ruleKind = "skill"
	kindDirectory ruleKind = "directory"
	kindServer    ruleKind = "server"
)

// rule is a permission rule. An empty Argument matches everything of its kind.
type rule struct {
	base.Rule
	Kind     ruleKind `json:"kind"`
	Argument string   `json:"argument,omitempty"`
	// IsPrefix is set for a command that ends in :*.
	IsPrefix bool `json:"isPrefix,omitzero"`
}

func newRule(text string, kind ruleKind, argument string, decision model.Decision, span model.Span) rule {
	parsed := rule{Text: text, Decision: decision, Span: span, Kind: kind, Argument: argument}
	tool, specifier := "", argument
	switch kind {
	case kindShell:
		tool, specifier = "Bash", strings.TrimSuffix(argument, " *")+":*"
	case kindRead:
		tool = "Read"
	case kindWrite:
		tool = "Edit"
	case kindSkill:
		tool = "Skill"
	case kindDirectory:
		parsed.Patterns = []string{"Read(/" + path.Join("/", argument, "**") + ")"}
	case kindServer:
		parsed.Patterns = []string{argument}
	case kindURL:
		// The samples of a domain have no path, and their scheme is https.
		host := strings.TrimSuffix(strings.TrimPrefix(argument, "https://"), "/")
		if !strings.ContainsAny(host, "/:") {
			tool, specifier = "WebFetch", "domain:"+host
		}
	}
	switch {
	case tool != "" && argument == "":
		parsed.Patterns = []string{tool}
	case tool != "":
		parsed.Patterns = []string{tool + "(" + specifier + ")"}
	}
	if kind == kindShell && (strings.Contains(argument, "://") || base.IsOutside(argument)) {
		parsed.Patterns = nil // its samples also need approval for the URL or the path
	}
	return parsed
}

// parseRule parses KIND or KIND(ARGUMENT), as in --allow-tool and in a skill's allowed-tools. Any other KIND is the
// name of an MCP server.
func parseRule(text string, decision model.Decision, span model.Span) rule {
	name, argument, _ := strings.Cut(text, "(")
	argument = strings.TrimSpace(strings.TrimSuffix(argument, ")"))
	if argument == "*" && name != "shell" {
		argument = ""
	}
	switch strings.ToLower(name) {
	case "shell", "bash":
		argument, isPrefix := strings.CutSuffix(argument, ":*")
		parsed := newRule(text, kindShell, argument, decision, span)
		parsed.IsPrefix = isPrefix
		return parsed
	case "write", "edit":
		return newRule(text, kindWrite, argument, decision, span)
	case "read":
		return newRule(text, kindRead, argument, decision, span)
	case "url", "web_fetch", "webfetch":
		return newRule(text, kindURL, strings.TrimPrefix(argument, "domain:"), decision, span)
	}
	return newRule(text, kindServer, base.ToServerTool(name, argument), decision, span)
}

func (r rule) matches(argument string) bool {
	switch {
	case r.Argument == "":
		return true
	case r.Kind == kindRead || r.Kind == kindWrite:
		return base.MatchPath(r.Argument, argument) || base.MatchPath("**/"+r.Argument, argument)
	case r.Kind == kindDirectory:
		return r.Argument == "/" || tree.IsWithin(path.Clean(argument), path.Clean(r.Argument))
	case r.Kind == kindURL:
		return matchURL(addScheme(r.Argument), addScheme(argument))
	}
	return model.MatchGlob(r.Argument, argument)
}

// matchURL matches a whole URL, or any path if pattern has none. The host *.DOMAIN also matches DOMAIN.
func matchURL(pattern, address string) bool {
	pattern, address = strings.ToLower(strings.TrimSuffix(pattern, "/")), strings.ToLower(address)
	if domain, hasWildcard := strings.CutPrefix(base.ParseHost(pattern), "*."); hasWildcard {
		if host := base.ParseHost(address); host == domain || strings.HasSuffix(host, "."+domain) {
			pattern = strings.Replace(pattern, "*."+domain, host, 1)
		}
	}
	if strings.Contains(base.ParseHost(pattern), "*") && base.ParseHost(pattern) != "*" {
		return false
	}
	hasPath := strings.Count(pattern, "/") > 2
	return model.MatchGlob(pattern, strings.TrimSuffix(address, "/")) ||
		!hasPath && model.MatchGlob(pattern+"/*", address)
}

func addScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}

func addRules(access *base.Access, rules ...rule) {
	decider := modifyEvaluator(access)
	decider.Rules = append(decider.Rules, rules...)
	access.Rules = slices.Clip(access.Rules)
	for _, each := range rules {
		access.Rules = append(access.Rules, each.Rule)
	}
}

// splitRules splits text at the commas and spaces that are outside parentheses.
func splitRules(text string) []string {
	var rules []string
	depth, start := 0, 0
	for i, char := range text + "," {
		switch {
		case char == '(':
			depth++
		case char == ')':
			depth--
		case i == len(text) || depth <= 0 && strings.ContainsRune(", \t\r\n", char):
			if i > start {
				rules = append(rules, text[start:i])
			}
			start = i + 1
		}
	}
	return rules
}
