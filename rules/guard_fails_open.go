package rules

import (
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
)

var guardFailsOpen = &Rule{
	ID:         "guard-fails-open",
	Group:      GroupSafety,
	Severities: []model.Severity{Warning},
	Summary:    "A guard that stops blocking in ordinary use.",
	Explanation: "A hook that cannot start, or whose exit status is discarded, lets the call run. A relative script " +
		"path is not found after the session changes directory. An unquoted `$CLAUDE_PROJECT_DIR` is split where the " +
		"path contains a space. `|| true` and a pipeline replace the exit status 2. Hooks that never block are exempt.",
	Bad: `-- .claude/settings.json --
{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "sh hooks/guard.sh"}]}]}}
-- hooks/guard.sh --
if grep -q "git push"; then exit 2; fi`,
	Good: `-- .claude/settings.json --
{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
  {"type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR/hooks/guard.sh\""}
]}]}}
-- hooks/guard.sh --
if grep -q "git push"; then exit 2; fi`,
	Checks: []Check{programsCheck(checkGuardsFailOpen)},
}

// checkGuardsFailOpen reports the most severe defect of a file, with one fix for all of the same kind.
func checkGuardsFailOpen(in *programsInput) {
	var worst program.FailOpen
	var span model.Span
	var edits []model.TextEdit
	count := 0
	for _, hook := range in.Programs {
		defects := listFailOpens(hook)
		if len(defects) == 0 {
			continue
		}
		if count == 0 || defects[0].Kind < worst.Kind {
			worst, span, edits, count = defects[0], hook.Command.Span, nil, 0
		}
		if defects[0].Kind == worst.Kind {
			count++
			edits = append(edits, replaceInJSONString(hook.Command.Span, span.File, defects[0])...)
		}
	}
	if count == 0 {
		return
	}
	others := ""
	if count > 1 {
		others = " The same applies to " + display.FormatCount(count-1, "other guard") + "."
	}
	finding := in.Report(span, strconv.Itoa(int(worst.Kind)), "%s%s", describeFailOpen(worst), others)
	if finding != nil && len(edits) > 0 {
		finding.Fix = &model.Fix{Title: "write " + display.Quote(worst.Replacement), Edits: edits}
	}
}

// listFailOpens tokenizes a hook's code only if its command has a defect.
func listFailOpens(hook provider.Program) []program.FailOpen {
	if !hook.CanBlock || hook.Command == nil {
		return nil
	}
	code := hook.FollowCode()
	defects := code.ListFailOpens()
	if len(defects) == 0 || code.Broken || !code.HasBlockingPath(program.NewCommandDefinition(hook.Command)) {
		return nil
	}
	return defects
}

func describeFailOpen(defect program.FailOpen) string {
	word := display.Quote(defect.Word)
	switch defect.Kind {
	case program.RelativePath:
		return "After the session changes directory, " + word + " is not found and this guard fails. " +
			"Write " + display.Quote(defect.Replacement) + "."
	case program.UnquotedVariable:
		return "Where the path contains a space, " + word + " is not found and this guard fails. " +
			"Write " + display.Quote(defect.Replacement) + "."
	}
	return "This command discards the exit status of " + word + ", so the guard never blocks. " +
		"Make the script the last command, without `|| true` or a pipe after it."
}

// replaceInJSONString returns no edit unless command is a JSON string in file that contains the word once.
func replaceInJSONString(command model.Span, file *model.File, defect program.FailOpen) []model.TextEdit {
	escape := strings.NewReplacer(`"`, `\"`).Replace
	word := escape(defect.Word)
	isJSON := command.File == file && strings.HasSuffix(file.Path, ".json")
	if defect.Replacement == "" || !isJSON || strings.Count(command.Text(), word) != 1 {
		return nil
	}
	start := command.Start + strings.Index(command.Text(), word)
	return []model.TextEdit{{Start: start, End: start + len(word), Text: escape(defect.Replacement)}}
}
