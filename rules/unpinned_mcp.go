package rules

import (
	"net/netip"
	"net/url"
	"strings"

	"agentgate/internal/program/artifact"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/shell"
)

var unpinnedMCP = &Rule{
	ID:         "unpinned-mcp",
	Group:      GroupSafety,
	Severities: []model.Severity{Warning},
	Summary:    "An MCP server whose code can change without review.",
	Explanation: "A server that is run without a fixed version executes whatever was published last, on every " +
		"machine that starts it. One that is reached over plain HTTP can be read or replaced on the way. " +
		"This rule reads agents, `.mcp.json` and plugins.",
	Bad: `---
name: reviewer
description: Use when a change needs review.
tools: Read
mcpServers:
  - browser:
      command: npx
      args: ["-y", "@playwright/mcp@latest"]
---
Review the change.`,
	Good: `---
name: reviewer
description: Use when a change needs review.
tools: Read
mcpServers:
  - browser:
      command: npx
      args: ["-y", "@playwright/mcp@0.0.41"]
---
Review the change.`,
	Checks: []Check{programsCheck(checkUnpinnedServers)},
}

func checkUnpinnedServers(in *programsInput) {
	for _, server := range in.Programs {
		if server.Kind != model.ProgramMCPServer {
			continue
		}
		if address := server.URL; isPlainHTTP(address.Str()) {
			in.Report(address.Span, address.Text,
				"%s is reached over plain HTTP, so anyone on the way can read or change it. Use HTTPS.",
				display.Quote(server.Name))
		}
		for _, words := range listCommands(server) {
			if found, isFound := artifact.Find(words); isFound && !found.IsPinned && !found.IsInstalled {
				name := found.Spec
				in.Report(findArgumentSpan(server, name), name,
					"%s runs whatever version was published last. Pin an exact one.",
					display.Quote(name))
			}
		}
	}
}

// listCommands returns the words of each command that program runs.
func listCommands(program provider.Program) [][]string {
	if program.Args == nil {
		return shell.ListCommands(program.Command.Str())
	}
	return shell.ListNestedCommands(program.ListWords())
}

func isPlainHTTP(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "ws" {
		return false
	}
	host := parsed.Hostname()
	ip, _ := netip.ParseAddr(host) // the zero address for a name
	isLocal := ip.IsLoopback() || ip.IsUnspecified() || strings.HasSuffix("."+host, ".localhost") ||
		host == "host.docker.internal"
	return !isLocal
}

func findArgumentSpan(program provider.Program, word string) model.Span {
	for _, arg := range program.Args.Elements() {
		if strings.Contains(arg.Text, word) {
			return arg.Span
		}
	}
	return program.Command.Span
}
