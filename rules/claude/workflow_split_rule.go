package claude

import (
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/internal/shell"
	ci "agentgate/internal/workflow"
	"agentgate/internal/xslices"
	"agentgate/rules"
)

// findSplitRules returns each unquoted list of rules in `claude_args` that the action splits inside parentheses.
func findSplitRules(job *workflow.Job) []ci.Word {
	input := job.GetInput("claude_args")
	if len(input.Text) > ci.MaxValueBytes {
		return nil
	}
	words, _ := input.SplitArguments() // An invalid input is a grant, and has no words.
	var lists, pending []ci.Word
	takesRules := false
	depth := 0
	for _, word := range words {
		if flag, value, _ := strings.Cut(word.Text, "="); depth == 0 && shell.IsOption(flag) {
			takesRules = shell.ContainsWord("--allowedTools --allowed-tools --disallowedTools --disallowed-tools", flag)
			word.Text = value
		}
		if !takesRules {
			continue
		}
		pending = append(pending, word)
		depth = max(depth+strings.Count(word.Text, "(")-strings.Count(word.Text, ")"), 0)
		if depth > 0 {
			continue
		}
		if len(pending) > 1 {
			lists = append(lists, input.Slice(ci.JoinWords(pending).Text))
		}
		pending = nil
	}
	return lists
}

func checkSplitRules(in *jobInput) {
	for _, list := range in.SplitRules {
		quoted := `"` + list.Text + `"`
		finding := in.ReportAs(rules.Warning, list.Span, "split "+list.Text,
			"%s has no quotes, so it is split at its spaces and the rules that contain one do nothing. Write %s.",
			display.Quote(list.Text), display.Quote(quoted))
		// Quotes are literal in a block scalar, and after the start of a plain one.
		scalar := in.Job.GetInput("claude_args").Span
		isDoubleQuoted := strings.HasPrefix(scalar.Text(), `"`) ||
			strings.HasSuffix(scalar.File.Text[:scalar.Start], `"`)
		isLiteral := list.Span.Text() == list.Text && !strings.ContainsAny(list.Text, `"$\`)
		if isLiteral && !isDoubleQuoted && strings.Count(scalar.Text(), list.Text) == 1 {
			edit := model.TextEdit{Start: list.Span.Start, End: list.Span.End, Text: quoted}
			finding.Fix = &model.Fix{Title: "Quote the rules", Edits: []model.TextEdit{edit}}
		}
	}
}

// fixWorkflows applies the fixes of the jobs' findings in paths.
func (c *checker) fixWorkflows(paths map[string]bool) []rules.FixedFile {
	findings := xslices.FlatMap(c.project.Jobs, func(job *workflow.Job) []*model.Finding {
		return c.run.ApplyPolicy(c.checkJob(job))
	})
	var files []rules.FixedFile
	for _, first := range findings {
		if first.Fix == nil || !paths[first.Path] {
			continue
		}
		delete(paths, first.Path)
		isInOtherFile := func(finding *model.Finding) bool { return finding.Path != first.Path }
		if edits, count := rules.CombineFixes(slices.DeleteFunc(slices.Clone(findings), isInOtherFile)); count > 0 {
			text := rules.ApplyEdits(first.Span.File.Text, edits)
			files = append(files, rules.FixedFile{File: first.Span.File, Text: text, FixCount: count})
		}
	}
	return files
}
