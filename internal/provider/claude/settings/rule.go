package settings

import (
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

// Rule names a tool, perhaps with a specifier: Bash, or Bash(git diff:*). It is
// the form of both a permission rule and an entry in an agent's list of tools.
type Rule struct {
	Text      string // as written
	Name      string // the tool, as written
	Tool      string // the tool, with aliases resolved
	Specifier string // "" for the whole tool
	Span      model.Span
}

// ParseRule splits text into tool and specifier. If the text does not end with a closing parenthesis, all of it is
// the name.
func ParseRule(text string, at model.Span) Rule {
	rule := Rule{Text: text, Name: text, Span: at}
	open, last := strings.IndexByte(text, '('), len(text)-1
	if open > 0 && text[last] == ')' && !isEscaped(text, open) && !isEscaped(text, last) {
		rule.Name = text[:open]
		rule.Specifier = text[open+1 : last]
	}
	if rule.Specifier == "*" {
		rule.Specifier = ""
	}
	rule.Tool = catalog.ResolveAlias(rule.Name)
	return rule
}

// isEscaped reports whether an odd number of backslashes stands before the byte at that offset.
func isEscaped(text string, offset int) bool {
	backslashes := offset - len(strings.TrimRight(text[:offset], `\`))
	return backslashes%2 == 1
}

// HasEmptyParentheses reports whether the rule is written like Bash().
func (r Rule) HasEmptyParentheses() bool { return r.Text == r.Name+"()" }

// Key is the same for two spellings of one rule, such as Bash(git:*) and Bash(git *). Stored approvals depend on it.
func (r Rule) Key() string {
	if r.Specifier == "" {
		return r.Pattern()
	}
	specifier := r.Specifier
	if prefix, ok := strings.CutSuffix(specifier, ":*"); ok && r.Tool == "Bash" {
		specifier = prefix + " *"
	}
	return r.Pattern() + "(" + specifier + ")"
}

// Pattern returns the tools that the rule names, as a glob: mcp__gh is mcp__gh__*.
func (r Rule) Pattern() string {
	server, isMCP := strings.CutPrefix(r.Tool, "mcp__")
	if isMCP && !strings.Contains(server, "__") && !strings.HasSuffix(server, "*") {
		return r.Tool + "__*"
	}
	return r.Tool
}
