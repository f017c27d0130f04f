package settings

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/source"
)

// Server is an MCP server, a language server or a monitor. A mere reference to a server has no Config.
type Server struct {
	Name string
	Span model.Span // of the name
	program.Definition
}

var (
	remoteTransports = []string{"http", "sse", "ws", "streamable-http"}
	// internalTransports are those that Claude Code uses for its own connections.
	internalTransports = []string{"sdk", "sse-ide", "ws-ide", "claudeai-proxy"}
)

func getTransport(definition *source.Value) string {
	return cmp.Or(definition.Get("type").Str(), "stdio")
}

// ReadServer reads one named definition. It accepts a transport that it does not know, since a newer release may.
func ReadServer(entry source.Field) (Server, *model.Problem) {
	server := Server{Name: entry.Key, Span: entry.Span, Definition: program.Definition{Config: entry.Value}}
	check := anyMap
	switch transport := getTransport(entry.Value); {
	case transport == "stdio" && entry.Value.Get("command") == nil && entry.Value.Get("url") != nil:
		const cause = "%s has a `url` but no `type`; add `\"type\": \"http\"`"
		return server, model.NewProblem(entry.Value.Span, cause, display.Quote(entry.Key))
	case transport == "stdio":
		check = expectObject(map[string]schema{"command": text, "args": texts, "env": expectMap(text)}, "command")
	case slices.Contains(remoteTransports, transport):
		// The URL may still hold variables, so any text will do.
		check = expectObject(map[string]schema{"url": text, "headers": expectMap(text)}, "url")
	}
	return server, check(entry.Key, entry.Value)
}

// ReadServers reads a map of definitions, leaving out those that Claude Code would.
func ReadServers(block *source.Value) []Server {
	var servers []Server
	for _, entry := range block.Entries() {
		if server, problem := ReadServer(entry); problem == nil {
			servers = append(servers, server)
		}
	}
	return servers
}

// ListServerProblems says why the known releases drop servers from a map of definitions.
func ListServerProblems(block *source.Value) []*model.Problem {
	var problems []*model.Problem
	for _, entry := range block.Entries() {
		if strings.HasPrefix(entry.Key, "$") {
			continue // $schema or $comment
		}
		_, problem := ReadServer(entry)
		transport := getTransport(entry.Value)
		isKnown := slices.Contains(remoteTransports, transport) || slices.Contains(internalTransports, transport)
		if transport != "stdio" && !isKnown {
			const cause = "%s is not a type of server; write stdio, http, sse or ws"
			problem = model.NewProblem(entry.Value.Get("type").Span, cause, display.Quote(transport))
		}
		if problem != nil {
			problems = append(problems, problem)
		}
	}
	return problems
}

// ListServerProblems says why Claude Code drops servers from a project's file.
func (f *MCPFile) ListServerProblems() []*model.Problem {
	return ListServerProblems(f.Root.Get("mcpServers"))
}

// Pattern returns the glob of the server's tools.
func (s Server) Pattern() string { return ToServerPattern(s.Name) }

// ToServerPattern returns the glob of a server's tools: mcp__my_db__* for my.db.
func ToServerPattern(name string) string {
	var safe strings.Builder
	for _, r := range name {
		if isNamePart(r) {
			safe.WriteRune(r)
		} else {
			// JavaScript replaces each UTF-16 unit.
			safe.WriteString(strings.Repeat("_", utf16.RuneLen(r)))
		}
	}
	return "mcp__" + safe.String() + "__*"
}
