package model

import "strings"

// MCPPrefix starts the name of every MCP tool: mcp__SERVER__TOOL.
const MCPPrefix = "mcp__"

// ToMCPServerPattern returns the pattern that matches every tool of the server in name, or "" if name has no tool part.
func ToMCPServerPattern(name string) string {
	rest := strings.TrimPrefix(name, MCPPrefix)
	if i := strings.Index(rest, "__"); i >= 0 {
		// A server's name may itself end in underscores.
		tool := strings.TrimLeft(rest[i:], "_")
		return name[:len(name)-len(tool)] + "*"
	}
	return ""
}
