package lsp

import (
	"context"
	"strings"

	"agentgate/internal/cli"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/report"
	"agentgate/internal/tree"
	"agentgate/rules"
)

// mark is a line that needs approval. Its span is in the text that was reviewed, which later edits may have changed.
type mark struct {
	span    model.Span
	message string
}

// reviewer runs `diff` on a repository's working tree and unsaved buffers.
type reviewer struct {
	diff cli.Diff
	root string
	// state has its own caches, so that a review never delays a check.
	state cli.EditorState
}

func newReviewer(flags cli.PolicyFlags, root string) *reviewer {
	return &reviewer{
		diff:  cli.Diff{PolicyFlags: flags},
		root:  root,
		state: cli.EditorState{Cache: provider.NewCache(), RuleCache: new(rules.Cache)},
	}
}

// listMarks returns the lines that would need approval in a pull request to the default branch, by path.
func (r *reviewer) listMarks(ctx context.Context, buffers map[string]string) (marks map[string][]mark, err error) {
	if !cli.HasEntry(r.root, ".git") {
		return marks, nil
	}
	git := &tree.Git{Root: r.root}
	defer git.Close()
	r.state.Buffers = buffers
	result, head, err := r.diff.Review(ctx, git, r.state)
	if err != nil {
		return nil, err
	}
	result.Findings = nil // the checker reports them
	marks = map[string][]mark{}
	files := map[string]*model.File{}
	for _, annotation := range report.ListAnnotations(result) {
		if annotation.Severity != model.SeverityWarning {
			continue // its grants need no approval
		}
		path := annotation.Path
		if files[path] == nil {
			// A directory, a link or a file over the size limit has no line to mark.
			files[path], _ = tree.ReadFile(ctx, head, path)
		}
		if files[path] != nil {
			span := findSpan(files[path], annotation.Location)
			marks[path] = append(marks[path], mark{span: span, message: annotation.Title + ". " + annotation.Message})
		}
	}
	return marks, nil
}

// moveSpan returns the span of text that corresponds to span, which is in an earlier version of the file. It fails if an
// edit touched the span's line.
func moveSpan(span model.Span, text string) (model.Span, bool) {
	previous := span.File.Text
	file := &model.File{Path: span.File.Path, Text: text}
	line := span.File.LineAt(span.Start)
	if strings.HasPrefix(text, previous[:line.End]) {
		return file.Span(span.Start, span.End), true
	}
	shift := len(text) - len(previous)
	return file.Span(span.Start+shift, span.End+shift), strings.HasSuffix(text, previous[line.Start:])
}
