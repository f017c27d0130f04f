package probe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/permissions"
)

const (
	startID     = "toolu_start"
	callsAtOnce = 40
	// canary is printed by the first command of a session whose commands must not run, if they do.
	canary = "PROBE-LIVE"
)

// What a recording can hold beside the four decisions.
const (
	notReached   = "not-reached" // the model was never asked
	refused      = "refused"     // the agent or skill did not start
	missing      = "missing"     // there is no such skill
	byClassifier = "classifier"  // the call reached auto mode's classifier, which the stand-in does not answer
	unclear      = "unclear"     // followed by an error that is about something else than permission
)

// The texts by which Claude Code tells the model what became of a call.
var (
	askedText      = regexp.MustCompile(refusal + `|requires approval|haven't granted it yet`)
	classifierText = regexp.MustCompile(`Auto mode is unavailable|so auto mode cannot`)
	deniedText     = regexp.MustCompile(
		`(?s)Permission to use .* denied|denied by your permission settings|deny rule|hook error|denied access to|` +
			`blocked by permission rules|denied by permission rule`)
	ranText = regexp.MustCompile(`^Exit code|^File does not exist`)
)

// DecisionCase is a tree of files and some calls, and what releases of Claude Code decided about each.
type DecisionCase struct {
	ID string `json:"id"`
	Tree
	// As says who makes the calls: "main", "agent:NAME", "skill:NAME" for a skill that the user types, or
	// "model-skill:NAME" for one that the model invokes.
	As    string   `json:"as"`
	Calls []string `json:"calls"`
	// Mode is the permission mode. By default it is the one that the files set, or else Manual mode.
	Mode string `json:"mode,omitempty"`
	// Dry means that no command, hook or server is really run, and that the calls are made many at a time.
	Dry      bool                  `json:"dry,omitempty"`
	Observed map[string]*Decisions `json:"observed"` // by version
}

func (c *DecisionCase) isModeFromSettings() bool {
	return c.Mode == "" && strings.Contains(fmt.Sprint(c.Files), "defaultMode")
}

// Decisions is what one release did with a case.
type Decisions struct {
	Calls []string `json:"calls"`
	Start string   `json:"start,omitempty"` // how the agent or skill itself started
	Ran   bool     `json:"ran,omitempty"`   // a hook or an injected command created the file "ran"
	// Reasons holds what Claude Code said about each call. It is not saved.
	Reasons []string `json:"-"`
}

// RecordDecisions adds this release's recording to each case that lacks it.
func (c Claude) RecordDecisions(ctx context.Context, cases []*DecisionCase) error {
	for _, one := range cases {
		if one.Observed[c.Version] != nil {
			continue
		}
		decisions, err := c.observeDecisions(ctx, one)
		if err != nil {
			return fmt.Errorf("%s: %w", one.ID, err)
		}
		if one.Observed == nil {
			one.Observed = map[string]*Decisions{}
		}
		one.Observed[c.Version] = decisions
	}
	return nil
}

func (c Claude) observeDecisions(ctx context.Context, one *DecisionCase) (*Decisions, error) {
	workspace, err := NewWorkspace(ctx, one.Tree)
	if err != nil {
		return nil, err
	}
	defer workspace.Remove()

	calls := make([]ToolUse, len(one.Calls))
	for i, text := range one.Calls {
		calls[i], err = workspace.NewToolUse(callID(i), text)
		if err != nil {
			return nil, err
		}
	}
	kind, name, _ := strings.Cut(one.As, ":")
	caller := &caller{queue: calls, atOnce: 1}
	if one.Dry {
		caller.atOnce = callsAtOnce
		caller.first = []ToolUse{{ID: "toolu_canary", Name: "Bash", Input: object{"command": "echo " + canary}}}
	}
	session := Session{
		Respond:          caller.respond,
		Approve:          []string{startID},
		Mode:             one.Mode,
		ModeFromSettings: one.isModeFromSettings(),
		SkipCommands:     one.Dry,
	}
	switch kind {
	case "skill":
		session.Prompt = "/" + name + " go"
	case "agent":
		caller.first = append(caller.first, newAgentUse(startID, name))
	case "model-skill":
		caller.first = append(caller.first, ToolUse{ID: startID, Name: "Skill", Input: object{"skill": name}})
	}

	outcome, err := c.Run(ctx, workspace, session)
	if err != nil {
		return nil, err
	}
	if caller.live {
		return nil, errors.New("this release runs commands although it was told to skip them")
	}
	decisions := &Decisions{Start: outcome.start(kind, name)}
	for _, call := range calls {
		call.ID = caller.lastID(call.ID)
		decisions.Calls = append(decisions.Calls, outcome.getDecision(call))
		decisions.Reasons = append(decisions.Reasons, outcome.Asked[call.ID]+" "+outcome.Results[call.ID].Text)
	}
	_, err = os.Stat(filepath.Join(workspace.Tree, "ran"))
	decisions.Ran = err == nil
	return decisions, nil
}

// A caller plays a model that makes the calls of a case, in whichever conversation asks next.
type caller struct {
	first  []ToolUse // made one at a time, before the others
	queue  []ToolUse
	atOnce int
	sent   []ToolUse       // in the last reply
	again  map[string]bool // the ids of the calls that were repeated
	live   bool            // the canary ran
}

func (c *caller) respond(request Request) []ToolUse {
	c.live = c.live || strings.TrimSpace(request.Results["toolu_canary"].Text) == canary
	if len(request.Tools) == 0 || c.live {
		return nil
	}
	c.requeueCancelled(request)
	if len(c.first) > 0 {
		c.sent = c.first[:1]
		c.first = c.first[1:]
		return c.sent
	}
	count := min(len(c.queue), c.atOnce)
	c.sent = c.queue[:count]
	c.queue = c.queue[count:]
	return c.sent
}

// requeueCancelled repeats the calls that Claude Code dropped because another one in the same reply failed.
func (c *caller) requeueCancelled(request Request) {
	for _, call := range c.sent {
		if result := request.Results[call.ID]; result.Failed && strings.Contains(result.Text, "Cancelled: parallel") {
			if c.again == nil {
				c.again = map[string]bool{}
			}
			c.again[call.ID] = true
			call.ID += "r"
			c.queue = append(c.queue, call)
		}
	}
}

func (c *caller) lastID(id string) string {
	for c.again[id] {
		id += "r"
	}
	return id
}

func (o *Outcome) getDecision(call ToolUse) string {
	result, reached := o.Results[call.ID]
	_, asked := o.Asked[call.ID]
	switch {
	case !reached:
		return notReached
	case !slices.Contains(o.Offered[call.ID], call.Name):
		return string(model.DecisionAbsent)
	case asked:
		return string(model.DecisionAsk)
	case !result.Failed || ranText.MatchString(result.Text):
		return string(model.DecisionAllow)
	case classifierText.MatchString(result.Text):
		return byClassifier
	case askedText.MatchString(result.Text):
		return string(model.DecisionAsk)
	case deniedText.MatchString(result.Text):
		return string(model.DecisionDeny)
	case call.Name == "WebFetch":
		return string(model.DecisionAllow) // it got as far as the network
	}
	return fmt.Sprintf("%s: %.80s", unclear, result.Text)
}

func (o *Outcome) start(kind, name string) string {
	_, asked := o.Asked[startID]
	switch {
	case kind == "main":
		return ""
	case kind == "skill" && !slices.Contains(o.SlashCommands, name):
		return missing
	case o.Results[startID].Failed || kind == "skill" && strings.Contains(o.Printed, "permission check failed"):
		return refused
	case asked:
		return string(model.DecisionAsk)
	}
	return string(model.DecisionAllow)
}

// NewToolUse turns a call such as "Write(docs/a.md)" into what the model sends. Write and Edit create a new file.
func (w *Workspace) NewToolUse(id, text string) (ToolUse, error) {
	call, err := permissions.ParseCall(text)
	if err != nil {
		return ToolUse{}, err
	}
	file := w.resolvePath(call.Argument)
	if (call.Tool == "Write" || call.Tool == "Edit") && !strings.HasPrefix(file, w.Dir+"/") {
		return ToolUse{}, fmt.Errorf("%s would write outside the workspace", text)
	}
	use := ToolUse{ID: id, Name: call.Tool, Input: object{}}
	switch call.Tool {
	case "Bash":
		use.Input = object{"command": call.Argument}
	case "Read":
		use.Input = object{"file_path": file}
	case "Write":
		use.Input = object{"file_path": file, "content": "x\n"}
	case "Edit":
		use.Input = object{"file_path": file, "old_string": "", "new_string": "x\n"}
	case "WebFetch":
		use.Input = object{"url": call.Argument, "prompt": "read"}
	case "WebSearch":
		use.Input = object{"query": "probe"}
	case "Skill":
		use.Input = object{"skill": call.Argument}
	case "Agent":
		return newAgentUse(id, call.Argument), nil
	}
	return use, nil
}

func newAgentUse(id, name string) ToolUse {
	input := object{"subagent_type": name, "description": "probe", "prompt": "go", "run_in_background": false}
	return ToolUse{ID: id, Name: "Agent", Input: input}
}
