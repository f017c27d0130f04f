package workflow

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/shell"
)

// inputKind classifies how outsiders reach an agent. The values are part of a grant's key.
type inputKind string

const (
	inputStart    inputKind = "start"    // they can start the job
	inputEvent    inputKind = "event"    // the text of the event's issue, pull request or comment
	inputListing  inputKind = "listing"  // the text of other issues or comments
	inputCheckout inputKind = "checkout" // the files of their branch
)

// An origin is a source of untrusted text.
type origin struct {
	kind inputKind
	name string // a noun phrase
	span model.Span
}

// findEventText returns the origin for a context path whose value the audience can write, or nil.
func (a audience) findEventText(reference string) *origin {
	field, isEvent := strings.CutPrefix(reference, "github.event.")
	object, property, _ := strings.Cut(field, ".")
	isText := shell.ContainsWord(
		"body title head.ref head.label head_branch display_title head_commit.message",
		property,
	)
	var isUntrusted bool
	switch {
	case reference == "github" || reference == "github.event":
		isUntrusted = a.writesIssue || a.writesPullRequest || a.start != never
	case reference == "github.head_ref":
		isUntrusted = a.hasHead
	case !isEvent || property != "" && !isText:
	case object == "comment" || object == "review":
		isUntrusted = a.start != never
	case object == "issue":
		isUntrusted = a.writesIssue || a.writesPullRequest
	case object == "discussion":
		isUntrusted = a.writesIssue
	case object == "pull_request" || object == "workflow_run":
		isUntrusted = a.hasHead
	}
	if !isUntrusted {
		return nil
	}
	return &origin{kind: inputEvent, name: display.Quote(reference)}
}

// A readCall is a group of commands, MCP tools and API methods that return what users wrote.
type readCall struct {
	names string // separated by commas
	// item is "issue" or "pull request" for a call that reads one item, and "" for a listing.
	item string
}

var readCalls = []readCall{
	{"gh issue view, get_issue, issue_read, issues.get(, payload.issue.body, payload.issue.title", "issue"},
	{"gh pr view, gh pr diff, get_pull_request, pull_request_read, pulls.get(, pulls.listFiles", "pull request"},
	{"payload.pull_request.body, payload.pull_request.title", "pull request"},
	{"gh issue list, gh search issues, list_issues, search_issues, issues.listForRepo, search.issuesAndPull", ""},
}

// findReadCall returns the origin for the first call in text that returns the audience's text, or nil. isAllowed
// filters the commands.
func (a audience) findReadCall(text Word, isAllowed func(command string) bool) *origin {
	joined := strings.ReplaceAll(text.Text, "\\\n", " ")
	_, creation, _ := strings.Cut(joined, "gh issue create")
	creation, _, _ = strings.Cut(creation, "gh issue list")
	for line := range strings.Lines(joined) {
		if a.writesIssue && isIssueRequest(line) && isAllowed("gh api repos/OWNER/REPO/issues/1") {
			return &origin{
				kind: inputEvent,
				name: "the result of `gh api`",
				span: text.Slice(strings.TrimSpace(line)).Span,
			}
		}
		for _, call := range readCalls {
			if call.item == "issue" && !a.writesIssue || call.item == "pull request" && !a.writesPullRequest {
				continue
			}
			for name := range strings.SplitSeq(call.names, ", ") {
				if !readsText(line, name) || strings.HasPrefix(name, "gh ") && !isAllowed(name) ||
					call.item == "" && listsOwnIssues(line, creation) {
					continue
				}
				found := &origin{kind: inputEvent, span: text.Slice(strings.TrimSpace(line)).Slice(name).Span}
				found.name = "the result of " + display.Quote(strings.TrimSuffix(name, "("))
				if call.item == "" {
					found.kind = inputListing
				}
				return found
			}
		}
	}
	return nil
}

// readsText reports whether line makes the call name, and keeps free text of its result.
func readsText(line, name string) bool {
	prefix, arguments, found := strings.Cut(line, name)
	if strings.Count(prefix, "`")%2 == 1 {
		arguments, _, _ = strings.Cut(arguments, "`") // the end of a code span
	}
	return found && !isMention(prefix) && !printsNoText(arguments)
}

// isIssueRequest reports whether a command line reads an issue or its comments through the REST API.
func isIssueRequest(line string) bool {
	_, request, _ := strings.Cut(line, "gh api ")
	isWrite := slices.ContainsFunc(strings.Fields(request), func(word string) bool {
		return shell.ContainsWord("-X --method -f -F --field --raw-field --input", word)
	})
	return strings.Contains(request, "/issues/") && readsText(line, "gh api ") && !isWrite &&
		!containsAny(request, "/labels /reactions")
}

// findIssueReference returns the origin for a prompt that names the audience's issue, which the agent then reads.
func (a audience) findIssueReference(prompt Word) *origin {
	for _, reference := range listReferences(prompt.Text) {
		if a.writesIssue && shell.ContainsWord("github.event.issue.number github.event.issue.html_url", reference) {
			return &origin{
				kind: inputEvent,
				name: "the issue that the prompt names",
				span: prompt.Slice(reference).Span,
			}
		}
	}
	return nil
}

// findCheckout returns the origin for a step that checks out the audience's branch, or nil.
func (a audience) findCheckout(step *Step) *origin {
	if !a.writesPullRequest {
		return nil
	}
	found := &origin{kind: inputCheckout, name: "a checkout of their branch"}
	if step.getActionName() == "actions/checkout" {
		ref := step.getInput("ref")
		found.span = ref.Span
		if !a.hasHead && !containsAny(ref.Text, "refs/pull/ .outputs. env.") {
			return nil
		}
		// A fork's branch name resolves only together with its repository.
		isFork := strings.Contains(step.getInput("repository").Text, "head")
		if isFork || containsAny(ref.Text, "head.sha head_sha refs/pull/ merge_commit_sha") {
			return found
		}
		return nil
	}
	script := step.getScript()
	for _, command := range []string{"gh pr checkout", "git checkout FETCH_HEAD"} {
		if strings.Contains(script.Text, command) {
			found.span = script.Slice(command).Span
			return found
		}
	}
	return nil
}

func (s *Step) getActionName() string { return ParseActionName(s.Value.Get("uses").Str()) }

func (s *Step) getInput(name string) Word { return s.Interpolate(s.Value.Get("with").Get(name)) }

// getScript returns the step's shell script, or the JavaScript that it passes to actions/github-script.
func (s *Step) getScript() Word {
	if s.getActionName() == "actions/github-script" {
		return s.getInput("script")
	}
	return s.Interpolate(s.Value.Get("run"))
}
