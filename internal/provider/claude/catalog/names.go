package catalog

import (
	"slices"
	"strings"

	"agentgate/internal/display"
)

// NameKind says what a name in a list of tools turns out to be.
type NameKind uint8

// The kinds of name.
const (
	Known    NameKind = iota // a tool, or an alias that still works
	MCPName                  // starts with mcp__
	Retired                  // was a tool once
	NearMiss                 // a misspelling of a tool's name
	Invented                 // a word that people take for a tool
	Newer                    // could be a tool newer than the catalogue
	Wrong                    // cannot be a tool
)

// ResolveAlias returns the tool that an alias stands for, or else the name itself.
func ResolveAlias(name string) string {
	if tool, ok := aliases[name]; ok {
		return tool
	}
	return name
}

// GetRuleTool returns the tool whose permission rules also cover the named tool, or "".
func GetRuleTool(name string) string {
	for i := range tools {
		if tools[i].Name == name {
			return tools[i].RuledBy
		}
	}
	return ""
}

// IsMCP reports whether the name is in MCP's namespace.
func IsMCP(name string) bool { return strings.HasPrefix(name, "mcp__") }

// Classify says what a name is and, where there is one, which tool to write instead.
func (r *Release) Classify(name string) (kind NameKind, instead string) {
	if _, ok := r.LookupTool(ResolveAlias(name)); ok {
		return Known, ResolveAlias(name)
	}
	if IsMCP(name) {
		return MCPName, ""
	}
	if instead, ok := retired[name]; ok {
		return Retired, instead
	}
	if slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == name }) {
		return Newer, ""
	}
	if instead, ok := invented[strings.ToLower(name)]; ok {
		return Invented, instead
	}
	if nearest, ok := display.FindNearest(name, r.names); ok {
		return NearMiss, nearest
	}
	for alias, tool := range aliases {
		if strings.EqualFold(name, alias) {
			return NearMiss, tool
		}
	}
	if toUpperCamelCase(name) {
		return Newer, ""
	}
	return Wrong, ""
}

func toUpperCamelCase(name string) bool {
	const upper, lower = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"
	return len(name) > 1 && strings.Contains(upper, name[:1]) && strings.ContainsAny(name, lower) &&
		strings.Trim(name, upper+lower+"0123456789") == ""
}

// IsModel reports whether Claude Code takes the value as a model: an alias, or
// a full id from Anthropic or a cloud that serves its models.
func IsModel(value string) bool {
	value = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(value)), "[1m]")
	return slices.Contains(Models, value) ||
		!strings.Contains(value, " ") && (strings.Contains(value, "claude-") || strings.HasPrefix(value, "arn:"))
}

// RankPermissiveness ranks a permission mode by how much it lets pass unasked. dontAsk
// refuses where default would ask, so it lets no more through.
func RankPermissiveness(mode string) int {
	switch mode {
	case "plan":
		return 0
	case "acceptEdits":
		return 2
	case "auto":
		return 3
	case "bypassPermissions":
		return 4
	}
	return 1
}
