package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/provider/claude/catalog"
)

const (
	casesPerRun  = 250 // keeps the main conversation of one run short
	agentsAtOnce = 8
	mainPrompt   = "PROBE-MAIN"
)

var (
	modes       = []string{"foreground", "background"}
	agentPrompt = regexp.MustCompile(`PROBE-AGENT-(\d+)`)
)

// AgentCase is a tree of files, and the agents that releases of Claude Code found in it.
type AgentCase struct {
	ID string `json:"id"`
	Tree
	Alone    bool                 `json:"alone,omitempty"` // its agent is not named by its id, so it needs its own run
	Observed map[string]Recording `json:"observed"`        // by version
}

// Recording is the agents that loaded, by name, and how each launched in the foreground and in the background.
type Recording map[string]map[string]Launch

// Launch is the tools that an agent was offered, or that it was refused.
type Launch struct {
	Refused bool
	Tools   []string
}

const refusedJSON = `"refused"`

// MarshalJSON writes a list of tools, or "refused".
func (l Launch) MarshalJSON() ([]byte, error) {
	if l.Refused {
		return []byte(refusedJSON), nil
	}
	return json.Marshal(append([]string{}, l.Tools...))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (l *Launch) UnmarshalJSON(data []byte) error {
	l.Refused = string(data) == refusedJSON
	if l.Refused {
		return nil
	}
	return json.Unmarshal(data, &l.Tools)
}

// canShareRun reports whether the case can be recorded in one tree with others.
func (c *AgentCase) canShareRun() bool {
	_, named := c.Files[".claude/agents/"+c.ID+".md"]
	return named && len(c.Files) == 1 && len(c.Binary)+len(c.Symlinks) == 0 && !c.Alone
}

// RecordAgents adds this release's recording to each case that lacks it.
func (c Claude) RecordAgents(ctx context.Context, cases []*AgentCase) error {
	var sharing []*AgentCase
	var runs [][]*AgentCase
	for _, one := range cases {
		if _, recorded := one.Observed[c.Version]; recorded {
			continue
		}
		if one.canShareRun() {
			sharing = append(sharing, one)
		} else {
			runs = append(runs, []*AgentCase{one})
		}
	}
	for _, run := range slices.AppendSeq(runs, slices.Chunk(sharing, casesPerRun)) {
		if err := c.recordBatch(ctx, run); err != nil {
			return fmt.Errorf("%s: %w", run[0].ID, err)
		}
	}
	return nil
}

func (c Claude) recordBatch(ctx context.Context, cases []*AgentCase) error {
	trees := make([]Tree, len(cases))
	for i, one := range cases {
		trees[i] = one.Tree
	}
	workspace, err := NewWorkspace(ctx, trees...)
	if err != nil {
		return err
	}
	defer workspace.Remove()

	recording, err := c.observeAgents(ctx, workspace)
	if err != nil {
		return err
	}
	for _, one := range cases {
		if one.Observed == nil {
			one.Observed = map[string]Recording{}
		}
		one.Observed[c.Version] = one.filterOwnRecording(recording)
	}
	return nil
}

// filterOwnRecording returns the agents of a recording that belong to the case.
func (c *AgentCase) filterOwnRecording(recording Recording) Recording {
	own := maps.Clone(recording)
	if c.canShareRun() {
		maps.DeleteFunc(own, func(name string, _ map[string]Launch) bool {
			// The repair of invalid YAML can make a comment part of the name.
			hasComment := strings.Contains(name, c.ID) && strings.Contains(name, "#")
			return name != c.ID && !hasComment
		})
	}
	return own
}

func (c Claude) observeAgents(ctx context.Context, workspace *Workspace) (Recording, error) {
	loaded, err := c.Run(ctx, workspace, Session{StopAtStart: true})
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(loaded.Agents, isBuiltInAgent)
	recording := Recording{}
	if len(names) == 0 {
		return recording, nil
	}
	for _, name := range names {
		recording[name] = map[string]Launch{}
	}
	for _, mode := range modes {
		l := &launcher{names: names, background: mode == "background", offered: map[int][]string{}}
		outcome, err := c.Run(ctx, workspace, Session{Prompt: mainPrompt, Respond: l.respond})
		if err != nil {
			return nil, err
		}
		for i, name := range names {
			tools, ran := l.offered[i]
			why := outcome.Results[callID(i)].Text + outcome.TaskErrors[callID(i)]
			if !ran && !strings.Contains(why, "zero tools") && !strings.Contains(why, "denied by permission rule") {
				return nil, fmt.Errorf("%s neither ran nor was refused in the %s: %s", name, mode, why)
			}
			recording[name][mode] = Launch{Refused: !ran, Tools: tools}
		}
	}
	return recording, nil
}

func isBuiltInAgent(name string) bool {
	return name == "fork" ||
		slices.ContainsFunc(catalog.BuiltIns, func(b catalog.BuiltIn) bool { return b.Name == name })
}

func callID(number int) string { return "toolu_" + strconv.Itoa(number) }

// A launcher makes the main conversation launch each agent, and notes the tools that each is offered.
type launcher struct {
	names      []string
	background bool
	launched   int
	offered    map[int][]string
}

func (l *launcher) respond(request Request) []ToolUse {
	if found := agentPrompt.FindStringSubmatch(request.Opening); found != nil {
		number, _ := strconv.Atoi(found[1])
		if _, seen := l.offered[number]; !seen {
			l.offered[number] = slices.Sorted(slices.Values(request.Tools))
		}
		return nil
	}
	if len(request.Tools) == 0 || !strings.Contains(request.Body, mainPrompt) {
		return nil
	}
	var calls []ToolUse
	for len(calls) < agentsAtOnce && l.launched < len(l.names) {
		calls = append(calls, ToolUse{ID: callID(l.launched), Name: "Agent", Input: object{
			"subagent_type":     l.names[l.launched],
			"description":       "probe",
			"prompt":            "PROBE-AGENT-" + strconv.Itoa(l.launched),
			"run_in_background": l.background,
		}})
		l.launched++
	}
	return calls
}
