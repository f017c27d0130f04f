package dashboard

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// A callQuery is the call that a user's text stands for.
type callQuery struct {
	model.Call
	// HadWildcard is set if the text was a rule, whose trailing wildcard was dropped.
	HadWildcard bool
	// doubt is a message that says why the text may not mean Call. It replaces an empty result.
	doubt string
}

const callExamples = "Type a command such as `git push`, a URL, or a call such as `Read(.env)` or `mcp__db__query`."

// toolSpellings maps the lower-case names that coding agents give to tools to the names that calls use.
var toolSpellings = map[string]string{
	"bash": "Bash", "shell": "Bash", "run_shell_command": "Bash", "powershell": "PowerShell",
	"read": "Read", "read_file": "Read", "glob": "Glob", "grep": "Grep",
	"edit": "Edit", "write": "Write", "write_file": "Write", "notebookedit": "NotebookEdit",
	"webfetch": "WebFetch", "web_fetch": "WebFetch", "fetch": "WebFetch", "url": "WebFetch",
	"websearch": "WebSearch", "web_search": "WebSearch",
	"agent": "Agent", "task": "Agent", "skill": "Skill",
}

// parseCallQuery reads a call as `agentgate can` does. It also accepts a bare command, a URL, a permission rule, and
// the tools of toolSpellings in any case.
func parseCallQuery(parser provider.Provider, text string) (callQuery, error) {
	text = trimQuotes(text)
	name, argument, isCall := splitCall(text)
	isOneWord := !strings.ContainsAny(text, " \t")
	isKnownTool := func(tool string) bool { return parser.ClassifyTool(tool) != model.CapabilityUnknown }
	var query callQuery
	switch {
	case isCall:
		if spelling, found := toolSpellings[strings.ToLower(name)]; found {
			name = spelling
		}
		argument, query.HadWildcard = cutWildcard(trimQuotes(argument), ":*", " *")
	case isOneWord && (strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")):
		name, argument = "WebFetch", text
	case isOneWord && isKnownTool(text):
		name, argument = text, ""
	case toolSpellings[strings.ToLower(text)] == "WebSearch": // the others are also commands, or need an argument
		name, argument = "WebSearch", ""
	case !isOneWord && strings.HasSuffix(text, "?") || strings.Count(text, "(") != strings.Count(text, ")"):
		return callQuery{}, badRequest(display.Quote(text) + " is not a command or a call. " + callExamples)
	default:
		name = "Bash"
		argument, query.HadWildcard = cutWildcard(strings.TrimPrefix(text, "$ "), ":*")
	}
	if argument == "*" {
		argument = ""
	}
	var err error
	if query.Call, err = parser.ParseCall(model.Call{Tool: name, Argument: argument}.String()); err != nil {
		return callQuery{}, badRequest(err.Error() + ". " + callExamples)
	}
	switch {
	case !isKnownTool(query.Tool):
		query.doubt = display.Quote(query.Tool) + " is not a tool that agentgate knows. " + callExamples
	case strings.HasPrefix(query.Tool, model.MCPPrefix) && strings.Count(query.Tool, "__") < 2:
		query.doubt = display.Quote(query.Tool) + " is a server. Name one of its tools, as in " +
			display.Quote(query.Tool+"__query") + "."
	}
	return query, nil
}

// splitCall splits "NAME(ARGUMENT)", in which a space may follow NAME.
func splitCall(text string) (name, argument string, isCall bool) {
	name, rest, hasParenthesis := strings.Cut(text, "(")
	argument, isClosed := strings.CutSuffix(rest, ")")
	name = strings.TrimSpace(name)
	return name, argument, hasParenthesis && isClosed && name != "" && !strings.ContainsAny(name, " \t$=")
}

// trimQuotes removes white space, and a pair of quotes or backticks around all of text.
func trimQuotes(text string) string {
	text = strings.TrimSpace(text)
	for _, quote := range []string{"`", `"`, "'"} {
		if strings.Count(text, quote) == 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return strings.TrimSpace(text[1 : len(text)-1])
		}
	}
	return text
}

func cutWildcard(argument string, suffixes ...string) (prefix string, found bool) {
	for _, suffix := range suffixes {
		if prefix, found := strings.CutSuffix(argument, suffix); found {
			return strings.TrimSpace(prefix), true
		}
	}
	return argument, false
}
