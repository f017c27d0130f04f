// Package tighten proposes a smaller list of tools for an agent, from the calls that it made in earlier runs.
package tighten

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/provider/claude/transcript"
)

// Outcome is the result of Propose for one agent.
type Outcome string

// The outcomes.
const (
	OutcomeSmaller     Outcome = "smaller"
	OutcomeMinimal     Outcome = "already-tight"
	OutcomeTooFewRuns  Outcome = "too-little-evidence"
	OutcomeNotEditable Outcome = "not-proposed"
)

// Proposal is the tool usage of one agent, and the resulting edit.
type Proposal struct {
	Name    string      `json:"name"`
	Path    string      `json:"path"`
	Runs    int         `json:"runs"`
	Used    []ToolUsage `json:"used"`
	Outcome Outcome     `json:"outcome"`
	// Reason says why nothing is proposed, as a message.
	Reason string `json:"reason,omitempty"`
	// Line is the proposed line of frontmatter, and Removes the tools that the agent would lose by it.
	Line    string   `json:"line,omitempty"`
	Removes []string `json:"removes"`
	Written bool     `json:"written"`

	// File is the agent's file as it was read, and NewText its text with the proposed line.
	File    *model.File `json:"-"`
	NewText string      `json:"-"`
}

// ToolUsage counts the runs and calls in which an agent used one tool.
type ToolUsage struct {
	Tool  string `json:"tool"`
	Runs  int    `json:"runs"`
	Calls int    `json:"calls"`
}

// Propose computes the smallest list of tools that covers the agent's runs. It needs at least minRuns
// undamaged runs. The proposal never gives the agent a tool that it lacks today.
func Propose(agent *toolset.Agent, runs []transcript.Run, minRuns int) Proposal {
	file := agent.File().Source
	p := Proposal{Name: agent.Name, Path: file.Path, File: file, Used: countUses(agent, runs)}
	for _, run := range runs {
		if !run.Damaged {
			p.Runs++
		}
	}
	switch {
	case p.Runs < minRuns:
		return p.reject(OutcomeTooFewRuns, fmt.Sprintf("too little evidence: it takes at least %d runs", minRuns))
	case agent.IsMain():
		return p.reject(OutcomeNotEditable, "it is also the main agent, whose calls are not counted")
	case len(agent.Files()) > 1:
		return p.reject(OutcomeNotEditable, "several files have its name")
	case usesNewerTool(agent, runs):
		return p.reject(
			OutcomeNotEditable,
			"it called a tool that agentgate does not know; add that to the policy's `tools`",
		)
	}
	entries := selectUsedEntries(agent, p.Used)
	if len(entries) == 0 {
		return p.reject(OutcomeNotEditable, "it used no tool that `tools` could list, and it cannot run with none")
	}

	line := formatToolsLine(entries)
	newText := replaceTools(agent.File().File, line)
	smaller, ok := resolveEditedAgent(agent, newText)
	if !ok {
		return p.reject(OutcomeNotEditable, "its frontmatter cannot be edited safely")
	}
	p.Removes = agent.ListToolsNotIn(smaller)
	if len(p.Removes) == 0 {
		return p.reject(OutcomeMinimal, "it used every tool that it lists")
	}
	p.Outcome = OutcomeSmaller
	p.Line = line
	p.NewText = newText
	return p
}

func (p Proposal) reject(outcome Outcome, reason string) Proposal {
	p.Outcome = outcome
	p.Reason = reason
	return p
}

// countUses counts the calls of the tools that the agent has. Any other name in a transcript is dropped.
func countUses(agent *toolset.Agent, runs []transcript.Run) []ToolUsage {
	byTool := map[string]ToolUsage{}
	for _, run := range runs {
		for name, calls := range run.Calls {
			tool := catalog.ResolveAlias(name)
			byTool[tool] = ToolUsage{Tool: tool, Runs: byTool[tool].Runs + 1, Calls: byTool[tool].Calls + calls}
		}
	}
	var used []ToolUsage
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		if agent.HasTool(tool) || slices.Contains(agent.UnknownTools, tool) {
			used = append(used, byTool[tool])
		}
	}
	return used
}

// usesNewerTool reports whether the agent inherits its tools and called one that may be newer than the catalogue.
// A list made from the catalogue would remove that tool.
func usesNewerTool(agent *toolset.Agent, runs []transcript.Run) bool {
	if agent.File().Tools.IsEffective() {
		return false
	}
	for _, run := range runs {
		for name := range run.Calls {
			if agent.Scope.Project.Release.GetCapability(catalog.ResolveAlias(name)) == model.CapabilityUnknown {
				return true
			}
		}
	}
	return false
}

// selectUsedEntries returns the entries of `tools` that give the used tools. Those that the file has keep their spelling.
func selectUsedEntries(agent *toolset.Agent, used []ToolUsage) []string {
	list := agent.File().Tools
	var entries []string
	if !list.IsEffective() {
		for _, use := range used {
			entries = append(entries, use.Tool)
		}
		return entries
	}
	for _, entry := range list.Entries {
		for _, use := range used {
			switch {
			case entry.Tool == use.Tool:
				entries = append(entries, entry.Text)
			case catalog.IsMCP(entry.Tool) && model.MatchGlob(entry.Pattern(), use.Tool):
				entries = append(entries, use.Tool) // one tool in place of its whole server
			}
		}
	}
	return slices.Compact(entries)
}

// formatToolsLine writes the entries as one line of YAML, in quotes if they need them.
func formatToolsLine(entries []string) string {
	value := strings.Join(entries, ", ")
	if strings.Contains(value, ": ") || strings.Contains(value, " #") {
		value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	return "tools: " + value
}

// replaceTools returns the file's text with the line in place of its `tools` field, or after its last field.
func replaceTools(file *frontmatter.File, line string) string {
	text := file.Source.Text
	if file.Tools.Key.IsZero() {
		end := file.YAML.Start + len(strings.TrimRight(file.YAML.Text(), "\r\n"))
		return text[:end] + file.Source.Newline() + line + text[end:]
	}
	end := file.Tools.Value.Span.End
	end = len(strings.TrimRight(text[:end], " \t\r\n")) // a block's span may include its line end
	return text[:file.Tools.Key.Start] + line + text[end:]
}

// resolveEditedAgent returns the agent that the new text gives. It is not ok unless that agent launches, has no more tools
// than before, and has all its other fields unchanged.
func resolveEditedAgent(agent *toolset.Agent, text string) (smaller *toolset.Agent, ok bool) {
	old := agent.File()
	editedSource := &model.File{Path: old.Source.Path, Text: text}
	release := agent.Scope.Project.Release
	file := frontmatter.Parse(editedSource, release)
	if agent.Scope.Kind == discovery.ScopePlugin {
		file = frontmatter.ParseInPlugin(editedSource, release, "", "")
		file.Name = old.Name
	}
	if file.Skip != nil || file.Broken != nil || digestOtherFields(file) != digestOtherFields(old.File) {
		return nil, false
	}
	edited := *old
	edited.File = file
	smaller = agent.Scope.ResolveFile(&edited)
	launches := smaller.Foreground.Launches && (smaller.Background.Launches || !agent.Background.Launches)
	return smaller, launches && len(smaller.ListToolsNotIn(agent)) == 0
}

// digestOtherFields returns a text that is the same for two files whose frontmatter differs only in `tools`.
func digestOtherFields(file *frontmatter.File) string {
	var parts []string
	for _, field := range file.Fields.Entries() {
		if field.Key != "tools" {
			parts = append(parts, field.Key, field.Value.Canonical())
		}
	}
	return model.Digest(parts...)
}
