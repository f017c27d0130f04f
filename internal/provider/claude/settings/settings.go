// Package settings reads the JSON files that shape an agent (settings, MCP
// servers, plugin manifests) as Claude Code does, and the parts that they share
// with frontmatter: permission rules, hooks and servers.
package settings

import (
	"cmp"
	"errors"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// MaxRules is the most entries in one list of tools or permission rules.
const MaxRules = 5000

// Document is a JSON file. If Claude Code drops it, Root is nil and Problem says why.
type Document struct {
	Source  *model.File
	Root    *source.Value
	Problem *model.Problem
	// Unreadable is set where the problem is a limit of ours, so the file may well be in force.
	Unreadable bool
}

// File is a settings.json or settings.local.json.
type File struct {
	Document
	At               string // the path by which it was found, perhaps through links
	Allow, Ask, Deny []Rule
	Hooks            Hooks
}

func readDocument(file *model.File, check schema) Document {
	root, err := source.ParseJSON(file)
	if syntaxErr, ok := errors.AsType[*source.SyntaxError](err); ok {
		return Document{Source: file, Problem: model.NewProblem(syntaxErr.Span, "it is not valid JSON (%v)", syntaxErr)}
	}
	if err != nil {
		return Document{Source: file, Problem: model.NewProblem(file.LineAt(0), "%v", err), Unreadable: true}
	}
	if problem := check("the file", root); problem != nil {
		return Document{Source: file, Problem: problem}
	}
	return Document{Source: file, Root: root}
}

// Read reads a settings file.
func Read(file *model.File, release *catalog.Release) *File {
	if strings.TrimSpace(strings.TrimPrefix(file.Text, model.BOM)) == "" {
		return &File{Document: Document{Source: file}}
	}
	parsed := &File{Document: readDocument(file, anyMap)}
	if block := parsed.Root.Get("hooks"); block.Is(source.Map) {
		parsed.Hooks = ReadHooks(block)
	}
	if problem := parsed.findRejectionReason(release); problem != nil {
		return &File{Document: Document{Source: file, Problem: problem}}
	}

	permissions := parsed.Root.Get("permissions")
	parsed.Allow = readRules(permissions.Get("allow"))
	parsed.Ask = readRules(permissions.Get("ask"))
	parsed.Deny = readRules(permissions.Get("deny"))
	if max(len(parsed.Allow), len(parsed.Ask), len(parsed.Deny)) > MaxRules {
		tooMany := model.NewProblem(permissions.Span, "it lists over %d permission rules of one kind", MaxRules)
		return &File{Document: Document{Source: file, Problem: tooMany, Unreadable: true}}
	}
	return parsed
}

// findRejectionReason returns the problem that makes the release drop a file of valid JSON, or nil.
func (f *File) findRejectionReason(release *catalog.Release) *model.Problem {
	if problem := newTypeProblem(release, "", f.Root); problem != nil {
		return problem
	}
	mode := f.Root.Get("permissions").Get("defaultMode")
	if mode.Str() == "manual" && !release.KnowsManualMode {
		return model.NewProblem(mode.Span, "Claude Code %s does not know the mode `manual`", release.Version)
	}
	if release.RejectsBadGuards {
		return cmp.Or(f.Hooks.BadGuard, FindMisplacedGuard(f.Root))
	}
	return f.Hooks.BadEntry
}

// readRules reads a list of permission rules. Claude Code skips an entry that is not text or has empty parentheses.
func readRules(list *source.Value) []Rule {
	var rules []Rule
	for _, item := range list.Elements() {
		rule := ParseRule(item.Str(), item.Span)
		if rule.Text != "" && !rule.HasEmptyParentheses() {
			rules = append(rules, rule)
		}
	}
	return rules
}

// MCPFile is an .mcp.json.
type MCPFile struct {
	Document
	Servers []Server
}

// ReadMCP reads an .mcp.json. A plugin's may leave out the mcpServers key.
func ReadMCP(f *model.File, inPlugin bool) *MCPFile {
	m := &MCPFile{Document: readDocument(f, expectObject(map[string]schema{"mcpServers": anyMap}))}
	block := m.Root.Get("mcpServers")
	if block == nil && inPlugin {
		block = m.Root
	}
	if block == nil && len(ReadServers(m.Root)) > 0 {
		m.Problem = model.NewProblem(m.Root.Fields[0].Span, "its servers must be under `mcpServers`")
	}
	m.Servers = ReadServers(block)
	return m
}
