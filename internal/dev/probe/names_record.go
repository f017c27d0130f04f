package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/workflow"
)

var (
	// flagsText matches the spellings of one flag in the output of --help.
	flagsText = regexp.MustCompile(`(?m)^  (-[\w-]+(?:, -[\w-]+)*)`)
	// eventsText matches the list that `claude doctor` prints for a hook under an unknown event.
	eventsText = regexp.MustCompile(`Valid events: (.*)`)
)

// Names is what one release lists as its own.
type Names struct {
	Flags, Events, Tools []string
}

// RecordNames asks the binary for its flags, its hook events and the tools of a session.
func (c Claude) RecordNames(ctx context.Context) (*Names, error) {
	const hooks = `{"hooks": {"NoSuchEvent": [{"hooks": [{"type": "command", "command": "true"}]}]}}`
	workspace, err := NewWorkspace(ctx, Tree{Files: map[string]string{".claude/settings.json": hooks}})
	if err != nil {
		return nil, err
	}
	defer workspace.Remove()

	help, helpErr := c.runSubcommand(ctx, workspace, "--help")
	diagnosis, doctorErr := c.runSubcommand(ctx, workspace, "doctor")
	outcome, sessionErr := c.Run(ctx, workspace, Session{StopAtStart: true, SkipCommands: true})
	if err := errors.Join(helpErr, doctorErr, sessionErr); err != nil {
		return nil, err
	}
	return ParseNames(help, diagnosis, outcome.Tools)
}

// runSubcommand returns the output of an invocation that starts no session.
func (c Claude) runSubcommand(ctx context.Context, workspace *Workspace, argument string) (string, error) {
	api := httptest.NewServer(&modelServer{respond: func(Request) []ToolUse { return nil }})
	defer api.Close()
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	output, err := c.newCommand(ctx, workspace, api.URL, argument).Output()
	if err != nil {
		return "", fmt.Errorf("claude %s: %w", argument, err)
	}
	return string(output), nil
}

// ParseNames reads the output of `claude --help` and of `claude doctor`. It fails if either has no list, so that a new
// format is not reported as agreement.
func ParseNames(help, diagnosis string, tools []string) (*Names, error) {
	names := &Names{Tools: tools}
	for _, match := range flagsText.FindAllStringSubmatch(help, -1) {
		names.Flags = append(names.Flags, strings.Split(match[1], ", ")...)
	}
	if match := eventsText.FindStringSubmatch(diagnosis); match != nil {
		names.Events = strings.Split(strings.TrimSpace(match[1]), ", ")
	}
	if len(names.Flags) == 0 || len(names.Events) == 0 {
		return nil, fmt.Errorf("found %d flags in --help and %d events in the output of doctor, expected some of each",
			len(names.Flags), len(names.Events))
	}
	return names, nil
}

// Compare returns each difference from agentgate's tables. --help hides some flags and a session lacks some tools, so
// only an event is reported when it is absent.
func (n *Names) Compare(release *catalog.Release) []string {
	var differences []string
	report := func(format string, names []string, isExpected func(string) bool) {
		for _, name := range slices.DeleteFunc(slices.Clone(names), isExpected) {
			differences = append(differences, fmt.Sprintf(format, name))
		}
	}
	report("the flag %s is not in the table of flags", n.Flags, workflow.IsKnownFlag)
	report("the event %s is not in the catalogue", n.Events,
		func(event string) bool { return slices.Contains(catalog.HookEvents, event) })
	report("the event %s is not in this release", catalog.HookEvents,
		func(event string) bool { return slices.Contains(n.Events, event) })
	report("the tool %s is not in the catalogue", n.Tools, func(tool string) bool {
		_, isKnown := release.LookupTool(catalog.ResolveAlias(tool))
		return isKnown
	})
	return differences
}
