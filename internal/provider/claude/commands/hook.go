package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"agentgate/internal/cli"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/report"
)

// Hook is the hook command, which the Claude Code plugin runs after each edit.
// Its input and output follow https://code.claude.com/docs/en/hooks#posttooluse.
type Hook struct {
	cli.PolicyFlags
}

// Help is shown under the command's summary.
func (Hook) Help() string {
	return `Reads a PostToolUse event from standard input. If the edited file is an agent, a skill or settings, and has
errors or warnings, it prints them for Claude Code to read. Otherwise it prints nothing.`
}

type hookInput struct {
	ToolInput struct {
		FilePath string `json:"file_path"`
	} `json:"tool_input"`
}

type hookOutput struct {
	Specific hookContext `json:"hookSpecificOutput"`
}

type hookContext struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// Run checks the file that was edited.
func (c *Hook) Run(ctx context.Context, env *cli.Env) error {
	findings, err := c.checkEditedFile(ctx, env.In)
	if err != nil {
		// With status 2 Claude Code would pass this to the model as a problem of the edit. With 1 it tells the user.
		_, _ = fmt.Fprintln(env.Err, "agentgate:", err)
		return cli.ErrNotPassed
	}
	if len(findings) == 0 {
		return nil
	}
	return report.WriteJSON(
		env.Out,
		hookOutput{hookContext{Event: "PostToolUse", Context: formatFeedback(findings)}},
	)
}

// checkEditedFile returns the errors and warnings in the file that an event names.
func (c *Hook) checkEditedFile(ctx context.Context, event io.Reader) ([]*model.Finding, error) {
	var input hookInput
	if err := json.NewDecoder(event).Decode(&input); err != nil {
		return nil, fmt.Errorf("standard input is not a hook's event: %w", err)
	}
	file := input.ToolInput.FilePath
	if !mayConfigureClaude(file) {
		return nil, nil
	}
	findings, err := cli.CheckFile(ctx, file, c.PolicyFlags)
	if errors.Is(err, cli.ErrNotConfiguration) {
		return nil, nil
	}
	isNotice := func(finding *model.Finding) bool { return finding.Severity == model.SeverityNotice }
	return slices.DeleteFunc(findings, isNotice), err
}

// mayConfigureClaude reports from the path alone whether file may be configuration, so that most edits load no project.
func mayConfigureClaude(file string) bool {
	dir := filepath.Dir(file)
	switch strings.ToLower(filepath.Ext(file)) {
	case ".yml", ".yaml":
		return strings.HasSuffix(filepath.ToSlash(file), policy.RepositoryPath) || filepath.Base(dir) == "workflows"
	case ".md", ".json":
		isInPlugin := cli.HasEntry(dir, ".claude-plugin")
		return cli.FindConfigOwner(file, false) != "" || isInPlugin ||
			strings.EqualFold(filepath.Base(file), ".mcp.json")
	}
	return false
}

// formatFeedback lists the findings of an edited file for the model.
func formatFeedback(findings []*model.Finding) string {
	const maxFindings = 25
	lines := []string{
		"agentgate found " + display.FormatCount(len(findings), "problem") + " in the file that you just edited:",
	}
	for _, finding := range findings[:min(len(findings), maxFindings)] {
		location := report.SanitizeLine(finding.Path, finding.Line)
		lines = append(lines, fmt.Sprintf("%s: %s: %s [%s]", location, finding.Severity, finding.Message, finding.Rule))
	}
	if len(findings) > maxFindings {
		lines = append(lines, "`agentgate check` lists the rest.")
	}
	return strings.Join(lines, "\n")
}
