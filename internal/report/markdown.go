package report

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// MaxBytes keeps a comment, and a check's summary, inside GitHub's limits.
const MaxBytes = 60_000

const (
	maxFindings = 25
	// overheadBytes is reserved for the headings, `<details>` tags and "not shown" lines around a page's lists.
	overheadBytes = 4_000
)

// Surface is where a review's Markdown is shown. It decides which commands the text may mention.
type Surface uint8

// The surfaces.
const (
	App         Surface = iota // answers every command
	Action                     // answers approve and revoke
	CommandLine                // nothing listens to comments
)

// Options says how to write Markdown. Every field is optional.
type Options struct {
	Blob    string // the URL prefix of the head's files
	Details string // the URL of the review's own page
	Commit  string
	Surface Surface
	// ApprovalCode identifies the grants that await approval.
	ApprovalCode string
	// MaxBytes is the size limit of the text. The default is the constant MaxBytes.
	MaxBytes int
}

// Page is Markdown whose lists are truncated at Options.MaxBytes.
type Page struct {
	strings.Builder
	Options
	// reservedBytes is the size of text that comes later and must not be truncated.
	reservedBytes int
	// hasToolsetDiff is set once the page has a toolset diff, which names every gained tool.
	hasToolsetDiff bool
}

func newPage(options Options) *Page {
	options.MaxBytes = cmp.Or(options.MaxBytes, MaxBytes)
	return &Page{Options: options}
}

// NewUnlimitedPage returns a page with no size limit, for output that is not meant as a comment.
func NewUnlimitedPage() *Page { return newPage(Options{Surface: CommandLine, MaxBytes: unlimited}) }

func (p *Page) Printf(format string, args ...any) { _, _ = fmt.Fprintf(p, format, args...) }

// countFreeBytes returns how many more bytes the page's lists may take.
func (p *Page) countFreeBytes() int { return p.MaxBytes - overheadBytes - p.reservedBytes - p.Len() }

// writeLines writes up to limit lines while they fit, and returns how many it wrote.
func writeLines[T any](p *Page, items []T, limit int, render func(T) string) int {
	shown := 0
	for _, item := range takeFirst(items, limit) {
		line := render(item)
		if len(line) >= p.countFreeBytes() {
			break
		}
		p.Printf("%s\n", line)
		shown++
	}
	return shown
}

// writeList writes as many lines as fit, and counts the rest.
func writeList[T any](p *Page, items []T, noun string, render func(T) string) {
	const maxLines = 100
	shown := writeLines(p, items, maxLines, render)
	p.writeOmittedCount(len(items)-shown, noun)
}

// writeOmittedCount writes the number of items that a list omitted, if any.
func (p *Page) writeOmittedCount(count int, noun string) {
	if count > 0 {
		p.Printf("\n%s not shown: %s.\n", display.FormatCount(count, "more "+noun), p.formatDetailsHint())
	}
}

func (p *Page) formatDetailsHint() string {
	if p.Details != "" {
		return "see [the full review](" + p.Details + ")"
	}
	return "`--format json` on the command line gives everything"
}

// writeCollapsed writes a section that the reader can open.
func (p *Page) writeCollapsed(title string, writeBody func()) {
	p.Printf("%s", formatCollapsedStart(title))
	writeBody()
	p.Printf("%s", collapsedEnd)
}

func formatCollapsedStart(title string) string {
	return "\n<details><summary>" + title + "</summary>\n\n"
}

const collapsedEnd = "\n</details>\n"

// writeFindings lists findings, out of a total that may be larger than the list. It returns those that fit.
func (p *Page) writeFindings(findings []*model.Finding, total int) []*model.Finding {
	shown := writeLines(p, findings, maxFindings, func(finding *model.Finding) string {
		message := finding.Message
		if finding.Suppressed != "" {
			message += " Suppressed: " + display.Quote(finding.Suppressed)
		}
		return fmt.Sprintf("- %s **%s**: %s", p.renderLink(finding.Location), finding.Rule, RenderInline(message))
	})
	p.writeOmittedCount(total-shown, "finding")
	return findings[:shown]
}

// writeCollapsedFindings lists findings in a collapsed section whose title counts them.
func (p *Page) writeCollapsedFindings(noun string, findings []*model.Finding) {
	if len(findings) > 0 {
		p.writeCollapsed(display.FormatCount(len(findings), noun), func() { p.writeFindings(findings, len(findings)) })
	}
}

func filterBySeverity(findings []*model.Finding, severity model.Severity) []*model.Finding {
	return xslices.Filter(findings, func(finding *model.Finding) bool { return finding.Severity == severity })
}

// renderLink links to location. If o.Blob is empty, it returns the whole path.
func (o Options) renderLink(location model.Location) string {
	const maxLinkedPath = 500
	if o.Blob == "" || len(location.Path) > maxLinkedPath {
		return RenderInline(quoteLine(location.Path, location.Line))
	}
	label := fmt.Sprintf("%s:%d", display.Truncate(shortenPath(location.Path), 60), location.Line)
	// Without plain=1 GitHub renders a Markdown file, which then has no lines to jump to.
	return fmt.Sprintf(
		"[%s](%s%s?plain=1#L%d)",
		RenderInline(display.Quote(label)),
		o.Blob,
		EscapePath(location.Path),
		location.Line,
	)
}

// shortenPath returns a file's name. Every skill's file has the same name, so that one keeps its directory.
func shortenPath(file string) string {
	name := path.Base(file)
	if name == "SKILL.md" {
		return path.Join(path.Base(path.Dir(file)), name)
	}
	return name
}

// formatLine returns "path:line", or "" if path is empty.
func formatLine(path string, line int) string {
	if path == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", path, line)
}

// SanitizeLine returns "path:line" as printable text, or "" if path is empty.
func SanitizeLine(path string, line int) string { return display.Sanitize(formatLine(path, line)) }

// quoteLine is formatLine as a message.
func quoteLine(path string, line int) string {
	if path == "" {
		return ""
	}
	return display.Quote(formatLine(path, line))
}

// WriteTableHeader starts a table.
func (p *Page) WriteTableHeader(headings ...string) {
	p.Printf("\n| %s |\n|%s\n", strings.Join(headings, " | "), strings.Repeat(" --- |", len(headings)))
}

// RenderTableRow renders messages as one row of a table.
func RenderTableRow(messages ...string) string {
	return "| " + strings.Join(xslices.Map(messages, renderCell), " | ") + " |"
}
