package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// Name is how a report refers to a subject.
type Name struct {
	model.Subject
	BuiltIn bool
	New     bool // the change adds it
	// OtherProducts names the other coding agents that the change applies to, as a list in a sentence.
	OtherProducts string
}

func newChangeName(change *model.Change) Name {
	return Name{
		Subject:       change.Subject,
		BuiltIn:       change.BuiltIn,
		OtherProducts: display.JoinAnd(xslices.Map(change.OtherProviders, model.Provider.GetProductName)),
		// A session exists in every directory, whether or not it has settings.
		New: change.Status == model.StatusAdded && change.Kind != model.KindSession,
	}
}

// String names the subject, as a message: "main session", or "new skill `deploy` in `web`".
func (n Name) String() string {
	text := n.formatNoun()
	if n.Kind != model.KindSession {
		text += " " + display.Quote(n.Name)
	}
	if n.needsScope() {
		text += " in " + display.Quote(n.Scope)
	}
	if n.OtherProducts != "" {
		text += " (also in " + n.OtherProducts + ")"
	}
	return text
}

// formatNoun returns the kind of the subject.
func (n Name) formatNoun() string {
	noun := formatKind(n.Subject)
	switch {
	case n.Kind == model.KindSession && n.Provider == model.ProviderClaude:
		return "main session"
	case n.BuiltIn:
		return "built-in " + noun
	case n.New:
		return "new " + noun
	}
	return noun
}

// formatKind returns a subject's kind, after its product unless that is Claude Code.
func formatKind(subject model.Subject) string {
	return joinNonEmpty(" ", formatProduct(subject), string(subject.Kind))
}

// formatProduct returns "" for Claude Code, so that a repository with no other agent sees no product names.
func formatProduct(subject model.Subject) string {
	if subject.Provider == model.ProviderClaude {
		return ""
	}
	return subject.Provider.GetProductName()
}

// needsScope reports whether the name alone leaves open where the subject is.
func (n Name) needsScope() bool {
	if n.Scope == "." || n.Scope == "" {
		return false
	}
	switch n.Kind {
	case model.KindSession:
		return true
	case model.KindAgent, model.KindSkill:
		return !strings.Contains(n.Name, ":") // such a name starts with its plugin or directory
	}
	return false
}

// formatNames names the subjects, as a message. If there are more than limit, it counts them by kind instead.
func formatNames(names []Name, limit int) string {
	var parts []string
	for _, sameKind := range groupBy(names, Name.formatNoun) {
		switch {
		case len(sameKind) == 1:
			parts = append(parts, sameKind[0].String())
		case len(names) > limit:
			parts = append(parts, display.FormatCount(len(sameKind), sameKind[0].formatNoun()))
		default:
			parts = append(parts, formatNamesOfKind(sameKind))
		}
	}
	return display.JoinAnd(parts)
}

// formatNamesOfKind names subjects of one kind: "agents `a`, `b`".
func formatNamesOfKind(names []Name) string {
	noun := names[0].formatNoun()
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = strings.TrimSpace(strings.TrimPrefix(name.String(), noun))
		if parts[i] == "" {
			parts[i] = "at the root"
		}
	}
	return noun + "s " + strings.Join(parts, ", ")
}

// QuoteList quotes up to limit texts and counts the rest: "`a`, `b` and 3 more". Without a limit, it cuts no text.
func QuoteList(texts []string, limit int) string {
	quote := display.Quote
	if limit == unlimited {
		quote = QuoteUntruncated
	}
	quoted := xslices.Map(takeFirst(texts, limit), quote)
	return joinAndCount(quoted, len(texts)-len(quoted))
}

func joinAndCount(shown []string, more int) string {
	if more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}

// QuoteUntruncated is display.Quote for text that must not be truncated.
func QuoteUntruncated(text string) string {
	if !isTruncatedByQuote(text) {
		return display.Quote(text)
	}
	return "`" + strings.ReplaceAll(display.Sanitize(text), "`", "ˋ") + "`"
}

func isTruncatedByQuote(text string) bool { return strings.HasSuffix(display.Quote(text), "…`") }

// formatItems is quoteList for tools or rules. If there are too many, it counts the tools of each MCP server.
func formatItems(items []string, limit int) string {
	if fitsLimit(items, limit) {
		return QuoteList(items, max(limit, len(items)))
	}
	serverOf := func(item string) string {
		if strings.HasPrefix(item, model.MCPPrefix) {
			return cmp.Or(model.ToMCPServerPattern(item), item)
		}
		return item
	}
	var shown []string
	more := len(items)
	for _, tools := range takeFirst(groupBy(items, serverOf), limit) {
		more -= len(tools)
		server := serverOf(tools[0])
		switch {
		case len(tools) == 1:
			shown = append(shown, display.Quote(tools[0]))
		case slices.Contains(tools, server):
			shown = append(shown, display.Quote(server))
		default:
			shown = append(
				shown,
				display.FormatCount(len(tools), "tool")+" of "+display.Quote(strings.TrimSuffix(server, "__*")),
			)
		}
	}
	return joinAndCount(shown, more)
}

// prominentTools are the tools that a reviewer looks for first.
var prominentTools = []string{
	"Bash",
	"Write",
	"Edit",
	"WebFetch",
	"mcp__*",
	"Agent",
	"WebSearch",
	"NotebookEdit",
	"Skill",
	"Read",
	"Grep",
	"Glob",
}

// SortTools sorts tools so that a shortened list still shows those that matter most.
func SortTools(tools []string) []string {
	rank := func(tool string) int {
		if strings.HasPrefix(tool, model.MCPPrefix) {
			tool = "mcp__*"
		}
		if i := slices.Index(prominentTools, tool); i >= 0 {
			return i
		}
		return len(prominentTools)
	}
	return slices.SortedStableFunc(slices.Values(tools), func(a, b string) int { return rank(a) - rank(b) })
}

// FormatTools names up to limit tools, the most familiar first, as a message.
func FormatTools(tools []string, limit int) string { return formatItems(SortTools(tools), limit) }
