package probe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	sessionTimeout = 5 * time.Minute
	apiKey         = "stand-in"
	// refusal is the answer to every prompt that a session does not approve.
	refusal = "PROBE-ASKED"
)

// Claude is a Claude Code binary. Use it inside offline.Run, so that it reaches no network.
type Claude struct {
	Path, Version string
}

// Open asks a binary for its version.
func Open(ctx context.Context, path string) (Claude, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Claude{}, err
	}
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env = []string{}
	out, err := cmd.Output()
	if err != nil {
		return Claude{}, fmt.Errorf("cannot run %s: %w", path, err)
	}
	version, _, _ := strings.Cut(string(out), " ")
	return Claude{Path: path, Version: version}, nil
}

// Session describes one run of Claude Code.
type Session struct {
	Prompt string // what the user types; "go" by default
	// Respond plays the model. It returns the calls to make in answer to a request. Without it, no call is made.
	Respond func(Request) []ToolUse
	// Approve lists the ids of the calls whose prompts are answered with yes. Every other prompt is answered with no.
	Approve []string
	// Mode is the value of --permission-mode, "default" if it is empty. ModeFromSettings omits that flag.
	Mode             string
	ModeFromSettings bool
	// KeepTranscripts makes Claude Code write its transcripts, under .claude/projects in the workspace's home.
	KeepTranscripts bool
	// SkipCommands runs a stub in place of every shell command, hook and MCP server.
	SkipCommands bool
	// StopAtStart ends the session once Claude Code has said what it loaded.
	StopAtStart bool
	Args        []string
}

// NewScript returns a Respond function that makes the calls one at a time, in whichever conversation asks next. So the
// calls that follow one of Agent are made by that agent.
func NewScript(calls ...ToolUse) func(Request) []ToolUse {
	return func(request Request) []ToolUse {
		if len(request.Tools) == 0 || len(calls) == 0 {
			return nil
		}
		next := calls[:1]
		calls = calls[1:]
		return next
	}
}

// Outcome is what a session showed.
type Outcome struct {
	Agents, Tools, SlashCommands []string // what Claude Code loaded

	Requests   []Request
	Results    map[string]ToolResult // by the id of the call
	Offered    map[string][]string   // for each call, the tools that the model had when it made it
	Asked      map[string]string     // for each call that prompted, the reason that Claude Code gave
	TaskErrors map[string]string     // for each call whose background task failed, the summary
	Printed    string                // the messages that the user saw, in JSON
}

// event is one line of Claude Code's stream-json output.
type event struct {
	Type          string   `json:"type"`
	Subtype       string   `json:"subtype"`
	Agents        []string `json:"agents"`
	Tools         []string `json:"tools"`
	SlashCommands []string `json:"slash_commands"`
	Status        string   `json:"status"`
	Call          string   `json:"tool_use_id"`
	Summary       string   `json:"summary"`
	RequestID     string   `json:"request_id"`
	Request       struct {
		Call   string          `json:"tool_use_id"`
		Input  json.RawMessage `json:"input"`
		Reason string          `json:"decision_reason"`
	} `json:"request"`
}

// Run starts Claude Code in the workspace, with an empty environment and a stand-in for the model.
func (c Claude) Run(ctx context.Context, w *Workspace, session Session) (*Outcome, error) {
	outcome := &Outcome{
		Results:    map[string]ToolResult{},
		Offered:    map[string][]string{},
		Asked:      map[string]string{},
		TaskErrors: map[string]string{},
	}
	api := httptest.NewServer(&modelServer{respond: func(request Request) []ToolUse {
		return outcome.respond(request, session)
	}})
	defer api.Close() // this waits for the handlers, which write to outcome

	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	cmd := c.newSessionCommand(ctx, w, session, api.URL)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	talkErr := outcome.runConversation(session, input, output)
	if session.StopAtStart || talkErr != nil {
		cancel()
	}
	exitErr := cmd.Wait()
	if outcome.Tools == nil {
		return nil, errors.Join(fmt.Errorf("the binary did not start: %.500s", stderr.String()), exitErr)
	}
	return outcome, talkErr
}

func (o *Outcome) respond(request Request, session Session) []ToolUse {
	o.Requests = append(o.Requests, request)
	for id, result := range request.Results {
		if _, seen := o.Results[id]; !seen {
			o.Results[id] = result
		}
	}
	if session.Respond == nil {
		return nil
	}
	calls := session.Respond(request)
	for _, call := range calls {
		o.Offered[call.ID] = request.Tools
	}
	return calls
}

func (c Claude) newSessionCommand(ctx context.Context, w *Workspace, session Session, apiURL string) *exec.Cmd {
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--permission-prompt-tool", "stdio",
	}
	if !session.ModeFromSettings {
		args = append(args, "--permission-mode", cmp.Or(session.Mode, "default"))
	}
	if !session.KeepTranscripts {
		args = append(args, "--no-session-persistence")
	}
	if w.plugin != "" {
		args = append(args, "--plugin-dir", filepath.Join(w.Tree, w.plugin))
	}
	cmd := c.newCommand(ctx, w, apiURL, append(args, session.Args...)...)
	if session.SkipCommands {
		cmd.Env = append(cmd.Env, "CLAUDE_CODE_SHELL_PREFIX="+filepath.Join(w.Bin, skipProgram))
	}
	return cmd
}

// newCommand returns a command that runs the binary in the workspace, with only the recorder's environment.
func (c Claude) newCommand(ctx context.Context, w *Workspace, apiURL string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Path, args...) //nolint:gosec // running it is the job
	cmd.Dir = filepath.Join(w.Tree, w.cwd)
	cmd.WaitDelay = time.Second
	cmd.Env = []string{
		"PATH=" + w.Bin + ":/usr/bin:/bin",
		"HOME=" + w.Home,
		"TMPDIR=" + w.Dir,
		"ANTHROPIC_BASE_URL=" + apiURL,
		"ANTHROPIC_API_KEY=" + apiKey,
		"HTTPS_PROXY=" + apiURL, // the stand-in refuses whatever WebFetch asks for
		"NO_PROXY=127.0.0.1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1",
		"ENABLE_TOOL_SEARCH=false", // so that each request lists every tool
		"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR=1",
		"CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS=100000",
		"CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION=100000",
	}
	return cmd
}

// runConversation plays the user until Claude Code's output ends.
func (o *Outcome) runConversation(session Session, input io.WriteCloser, output io.Reader) error {
	user := json.NewEncoder(input)
	message := object{"role": "user", "content": cmp.Or(session.Prompt, "go")}
	if err := user.Encode(object{"type": "user", "message": message}); err != nil {
		return err
	}
	for lines := json.NewDecoder(output); lines.More(); {
		var line json.RawMessage
		if err := lines.Decode(&line); err != nil {
			return err
		}
		var e event
		_ = json.Unmarshal(line, &e) // other events use some of these keys for other types
		switch {
		case e.Subtype == "init":
			o.Agents = e.Agents
			o.Tools = append([]string{}, e.Tools...)
			o.SlashCommands = e.SlashCommands
			if session.StopAtStart {
				return nil
			}
		case e.Subtype == "task_notification" && e.Status == "failed":
			o.TaskErrors[e.Call] = e.Summary
		case e.Type == "control_request":
			o.Asked[e.Request.Call] = e.Request.Reason
			if err := user.Encode(answerPrompt(e, session)); err != nil {
				return err
			}
		case e.Type == "user":
			o.Printed += string(line)
		case e.Type == "result":
			o.Printed += string(line)
			_ = input.Close() // a later result finds it closed
		}
	}
	return nil
}

func answerPrompt(prompt event, session Session) object {
	answer := object{"behavior": "deny", "message": refusal}
	if slices.Contains(session.Approve, prompt.Request.Call) {
		answer = object{"behavior": "allow", "updatedInput": prompt.Request.Input}
	}
	response := object{"subtype": "success", "request_id": prompt.RequestID, "response": answer}
	return object{"type": "control_response", "response": response}
}
