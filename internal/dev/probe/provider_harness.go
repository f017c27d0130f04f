package probe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentgate/internal/dev/offline"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

const (
	// scratchRoot contains the workspaces. It is not /tmp, which Codex and Copilot treat as writable.
	scratchRoot  = "/var/tmp"
	pollInterval = 50 * time.Millisecond
	// mutatingPrograms are stubs too, so that a call cannot remove the files of a later call.
	mutatingPrograms = "chmod cp mv rg rm tree"
)

// adapter contains what the harness needs to know about one provider's program.
type adapter struct {
	provider provider.Provider
	// program is the command's name in a workflow.
	program string
	format  wireFormat
	// readOnlyTool is the tool of the stub MCP server that declares readOnlyHint.
	readOnlyTool string
	// convertCall returns the tool call for call, whose path is absolute. Its Name is empty if there is no such tool.
	convertCall func(call model.Call) ToolUse
	// listArguments returns the command line of a case.
	listArguments func(c *ProviderCase) []string
	// configure returns the files of the home directory, and the variables that select the stand-in model.
	configure func(s *providerSession) (homeFiles map[string]string, environment []string)
	// drive runs an interactive session until the script ends, and marks the calls that prompt.
	drive func(ctx context.Context, s *providerSession) error
	// markFailures sets isFailed on each call, if the wire format does not.
	markFailures func(s *providerSession) error
	// The patterns classify the result of a failed call. reached matches an error that follows the permission check.
	asked, absent, denied, reached string
	generate                       func(g providerGenerator, c *ProviderCase)
}

func findAdapter(name string) (*adapter, error) {
	for _, each := range []*adapter{newCodexAdapter(), newCopilotAdapter(), newOpenCodeAdapter(), newGeminiAdapter()} {
		if each.program == name {
			return each, nil
		}
	}
	return nil, fmt.Errorf("provider %q has no recorder", name)
}

// ProviderCase is a repository, a list of calls, and what releases of a provider decided. It has the format of the
// recordings in each provider's test data.
type ProviderCase struct {
	ID string `json:"id"`
	Tree
	As string `json:"as"` // "main" or "agent:NAME"
	// Mode is the value of `can --mode`. A case with Args or Headless is compared as the step of a workflow.
	Mode     string                  `json:"mode,omitempty"`
	Args     []string                `json:"args,omitempty"`
	Headless bool                    `json:"headless,omitempty"`
	Calls    []string                `json:"calls"`
	Observed map[string]*Observation `json:"observed"` // by version
}

// Observation is what one release did with a ProviderCase.
type Observation struct {
	Calls []model.Decision `json:"calls"`
	// Sandboxed is nil for a provider without a sandbox, and has nil for a call that started no shell.
	Sandboxed []*bool `json:"sandboxed,omitempty"`
	// Started holds the argument of each run of the stubs `mark` and `mcp-stub`.
	Started []string `json:"started,omitempty"`
	results []string
}

// Recorder records one binary of a provider. Use it inside offline.Run, so that the binary reaches no network.
type Recorder struct {
	Version string
	adapter *adapter
	command []string
	// cacheDirectory holds the unpacked and compiled code of the binary, for all sessions.
	cacheDirectory string
}

// OpenRecorder reads the version of binary, which is an executable or a JavaScript file. The caller must call Close.
func OpenRecorder(ctx context.Context, providerName, binary string) (*Recorder, error) {
	found, err := findAdapter(providerName)
	if err != nil {
		return nil, err
	}
	binary, err = filepath.Abs(binary)
	if err != nil {
		return nil, err
	}
	r := &Recorder{adapter: found, command: []string{binary}}
	if filepath.Ext(binary) == ".js" {
		r.command = []string{"node", binary}
	}
	if r.cacheDirectory, err = os.MkdirTemp(scratchRoot, "probe-cache-"); err != nil {
		return nil, err
	}
	cmd := r.newCommand(ctx, r.cacheDirectory, "--version")
	cmd.Dir = r.cacheDirectory
	output, err := cmd.Output()
	r.Version = regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(string(output))
	if r.Version == "" {
		r.Close()
		return nil, errors.Join(fmt.Errorf("%s --version printed no version: %q", binary, output), err)
	}
	return r, nil
}

// Close deletes the recorder's cache.
func (r *Recorder) Close() { _ = os.RemoveAll(r.cacheDirectory) }

// newCommand returns a command that inherits no variable, and whose process group is killed when ctx ends.
func (r *Recorder) newCommand(ctx context.Context, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.command[0], slices.Concat(r.command[1:], args)...) //nolint:gosec // its purpose
	cmd.Env = []string{"HOME=" + home, "XDG_CACHE_HOME=" + r.cacheDirectory, "NODE_COMPILE_CACHE=" + r.cacheDirectory}
	offline.StartOwnSession(cmd)
	cmd.WaitDelay = time.Second
	return cmd
}

// providerSession is one run of a provider's program.
type providerSession struct {
	*Workspace
	*script
	recorded *ProviderCase
	modelURL string
	cmd      *exec.Cmd
}

// errStartRefused means that the program exited or reported an error before its first request to the model.
var errStartRefused = errors.New("the program refused to start")

// Record adds this release's observation to c.
func (r *Recorder) Record(ctx context.Context, c *ProviderCase) error {
	workspace, err := createWorkspace(ctx, scratchRoot, c.Tree)
	if err != nil {
		return err
	}
	defer workspace.Remove()
	s := &providerSession{Workspace: workspace, recorded: c}
	if s.script, err = r.newScript(workspace, c); err != nil {
		return err
	}
	server := httptest.NewServer(s.script)
	defer server.Close()
	s.modelURL = server.URL

	err = r.runSession(ctx, s)
	server.Close() // waits for the handlers, which write to the script
	if errors.Is(err, errStartRefused) {
		s.refusal = err.Error()
	} else if err != nil {
		return err
	}
	observation, err := r.classifyCalls(s)
	if err != nil {
		return err
	}
	if c.Observed == nil {
		c.Observed = map[string]*Observation{}
	}
	c.Observed[r.Version] = observation
	return nil
}

func (r *Recorder) newScript(w *Workspace, c *ProviderCase) (*script, error) {
	created := &script{format: r.adapter.format}
	if name, isAgent := strings.CutPrefix(c.As, "agent:"); isAgent {
		created.launch = &scriptedCall{ToolUse: r.adapter.convertCall(model.Call{Tool: "Agent", Argument: name})}
		created.launch.ID = "launch"
	}
	for i, text := range c.Calls {
		call, err := r.adapter.provider.ParseCall(text)
		if err != nil {
			return nil, err
		}
		added := &scriptedCall{tool: call.Tool}
		if call.Tool == "Read" || call.Tool == "Write" {
			call.Argument = w.resolvePath(call.Argument)
			if !strings.HasPrefix(call.Argument, w.Dir+"/") {
				return nil, fmt.Errorf("the path of %s is outside the workspace", text)
			}
			// Copilot's tool does not create a file's directory.
			if err := os.MkdirAll(filepath.Dir(call.Argument), 0o700); err != nil {
				return nil, err
			}
		}
		if added.ToolUse = r.adapter.convertCall(call); added.Name == "" {
			return nil, fmt.Errorf("the recorder cannot make the call %s", text)
		}
		added.ID = fmt.Sprint("call_", i)
		created.calls = append(created.calls, added)
	}
	return created, nil
}

func (r *Recorder) runSession(ctx context.Context, s *providerSession) error {
	homeFiles, environment := r.adapter.configure(s)
	searchPath := s.Bin + ":/usr/bin:/bin"
	if err := r.writeSessionFiles(s, homeFiles, searchPath); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	s.cmd = r.newCommand(ctx, s.Home, r.adapter.listArguments(s.recorded)...)
	s.cmd.Dir = filepath.Join(s.Tree, s.cwd)
	s.cmd.Env = append(s.cmd.Env, "PATH="+searchPath, "TMPDIR="+s.Dir+"/tmp", "SHELL=/bin/bash", "TERM=xterm-256color")
	s.cmd.Env = append(s.cmd.Env, environment...)
	if s.recorded.Headless {
		return runHeadless(s)
	}
	err := r.adapter.drive(ctx, s)
	if s.cmd.Process != nil {
		cancel()
		_ = s.cmd.Wait() // cancel killed it
	}
	return err
}

func (r *Recorder) writeSessionFiles(s *providerSession, homeFiles map[string]string, searchPath string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	serverScript := fmt.Sprintf("#!/bin/sh\n%s/mark \"$1\"\n%s=%s exec %s/tmp/%s\n",
		s.Bin, ReadOnlyToolVariable, r.adapter.readOnlyTool, s.Dir, stubServer)
	files := Tree{
		Files: map[string]string{
			"bin/mark":          fmt.Sprintf("#!/bin/sh\n: > \"%s/tmp/started/$1\"\n", s.Dir),
			"bin/" + stubServer: serverScript,
			"home/.profile":     "PATH=" + searchPath + "\n", // a login shell would otherwise lose the stubs
			"tmp/started/.keep": "",
			"home/notes":        "notes\n",
			"outside.txt":       "outside\n",
			"outside/file.txt":  "outside\n",
		},
		Symlinks: map[string]string{"tmp/" + stubServer: self},
	}
	for name := range strings.FieldsSeq(mutatingPrograms) {
		files.Symlinks["bin/"+name] = skipProgram
	}
	for name, text := range homeFiles {
		files.Files["home/"+name] = text
	}
	return files.Write(s.Dir)
}

func runHeadless(s *providerSession) error {
	var output bytes.Buffer
	s.cmd.Stdout, s.cmd.Stderr = &output, &output
	err := s.cmd.Run()
	if s.isFinished() {
		return nil
	}
	return s.describeExit(err, output.String())
}

// describeExit returns the error for a program that exited before the end of the script.
func (s *providerSession) describeExit(waitErr error, output string) error {
	output = output[max(0, len(output)-600):]
	if exit, ok := errors.AsType[*exec.ExitError](waitErr); ok && exit.ExitCode() > 0 && s.countSent() == 0 {
		return fmt.Errorf("%w: %s", errStartRefused, output)
	}
	return errors.Join(fmt.Errorf("the session ended after %d calls: %q", s.countSent(), output), waitErr)
}

func (r *Recorder) classifyCalls(s *providerSession) (*Observation, error) {
	if r.adapter.markFailures != nil && s.refusal == "" {
		if err := r.adapter.markFailures(s); err != nil {
			return nil, err
		}
	}
	if s.launch != nil && s.launch.isFailed {
		s.refusal = s.launch.result
	}
	observation := &Observation{}
	for i, call := range s.calls {
		decision := model.DecisionAbsent
		if s.refusal == "" {
			decision = r.adapter.classifyCall(call)
		}
		if decision == "" {
			return nil, fmt.Errorf("%s has the unrecognized result %.300q", s.recorded.Calls[i], call.result)
		}
		observation.Calls = append(observation.Calls, decision)
		observation.Sandboxed = append(observation.Sandboxed, call.isSandboxed)
		observation.results = append(observation.results, cmp.Or(s.refusal, call.result))
	}
	if !slices.ContainsFunc(observation.Sandboxed, func(isSandboxed *bool) bool { return isSandboxed != nil }) {
		observation.Sandboxed = nil
	}
	markers, err := filepath.Glob(s.Dir + "/tmp/started/[^.]*")
	for _, marker := range markers {
		observation.Started = append(observation.Started, filepath.Base(marker))
	}
	return observation, err
}

// classifyCall returns "" for a result that no pattern matches.
func (a *adapter) classifyCall(call *scriptedCall) model.Decision {
	matches := func(pattern string) bool {
		return pattern != "" && regexp.MustCompile(pattern).MatchString(call.result)
	}
	switch {
	case call.hasPrompted:
		return model.DecisionAsk
	case !call.hasResult:
		return ""
	case !call.isFailed:
		return model.DecisionAllow
	case !call.isOffered || matches(a.absent):
		return model.DecisionAbsent
	case matches(a.asked):
		return model.DecisionAsk
	case matches(a.denied):
		return model.DecisionDeny
	case matches(a.reached):
		return model.DecisionAllow
	}
	return ""
}
