package permissions

import (
	"fmt"
	"net/url"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
)

// ParseCall parses text such as `Bash(git push)`.
func ParseCall(text string) (model.Call, error) {
	text = strings.TrimSpace(text)
	name, rest, hasArgument := strings.Cut(text, "(")
	argument, closed := strings.CutSuffix(rest, ")")
	if !isToolName(name) || hasArgument && !closed {
		const examples = "`Bash(git push)`, `Read(.env)` or `mcp__db__query`"
		return model.Call{}, fmt.Errorf("%s is not a call such as %s", display.Quote(text), examples)
	}
	call := model.Call{Tool: catalog.ResolveAlias(name), Argument: strings.TrimSpace(argument)}
	if example, needed := exampleArguments[getArgumentKind(call.Tool)]; needed && call.Argument == "" {
		return model.Call{}, fmt.Errorf("%s needs an argument, as in `%s(%s)`", display.Quote(text), name, example)
	}
	if getArgumentKind(call.Tool) == hostKind && parseHost(call.Argument) == "" {
		return model.Call{}, fmt.Errorf("%s is not a URL such as `https://example.com`", display.Quote(call.Argument))
	}
	return call, nil
}

func isToolName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	return name != "" && strings.Trim(name, allowed) == ""
}

// argumentKind says what a tool's rules are matched against.
type argumentKind uint8

const (
	nameKind argumentKind = iota // an agent's or a skill's name, or nothing
	commandKind
	pathKind
	hostKind
)

var exampleArguments = map[argumentKind]string{
	commandKind: "git push",
	pathKind:    "docs/a.md",
	hostKind:    "https://example.com",
}

func getArgumentKind(tool string) argumentKind {
	switch getGoverningTool(tool) {
	case "Bash", "PowerShell":
		return commandKind
	case "Read", "Edit":
		return pathKind
	case "WebFetch":
		return hostKind
	}
	return nameKind
}

// getGoverningTool returns the tool whose rules with a specifier govern a tool: Edit(docs/**) also governs Write.
func getGoverningTool(tool string) string {
	if governing := catalog.GetRuleTool(tool); governing != "" {
		return governing
	}
	return tool
}

// parseHost returns the host of a URL, or "" if it has none. A bare host name counts as a URL.
func parseHost(address string) string {
	address = strings.TrimPrefix(address, "domain:")
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}
