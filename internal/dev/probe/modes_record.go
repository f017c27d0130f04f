package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/creack/pty"

	"agentgate/internal/provider/claude/catalog"
)

// hookInputFile is the file in the home directory to which modeHookSettings copies the hook's input.
const hookInputFile = "hook-input.json"

// modeHookSettings is a user settings file. A hook's input names the permission mode, so the recorder does not have to
// parse the screen. The hook then blocks the prompt.
const modeHookSettings = `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command",
"command": "cat > ~/input.tmp && mv ~/input.tmp ~/` + hookInputFile + `; exit 2"}]}]}}`

// ModeCase is a tree of files, and the permission mode in which releases of Claude Code started in it.
type ModeCase struct {
	ID string `json:"id"`
	Tree
	Observed map[string]string `json:"observed"` // by version
}

// Compare returns how agentgate differs from one of the case's recordings, or "".
func (c *ModeCase) Compare(ctx context.Context, release *catalog.Release) (string, error) {
	project, err := c.resolve(ctx, release)
	if err != nil {
		return "", err
	}
	observed := c.Observed[release.Requested]
	actual := project.Root().Session().Mode().Name
	// A review treats bypassPermissions as a grant, even for a release that ignores it in a project's settings.
	if actual == "bypassPermissions" && release.IgnoresProjectBypass {
		actual = "default"
	}
	if actual != observed {
		return fmt.Sprintf("the session starts in the mode %s, but agentgate says %s", observed, actual), nil
	}
	return "", nil
}

// RecordModes adds this release's recording to each case that lacks it.
func (c Claude) RecordModes(ctx context.Context, cases []*ModeCase) error {
	for _, one := range cases {
		if one.Observed[c.Version] != "" {
			continue
		}
		mode, err := c.observeStartingMode(ctx, one.Tree)
		if err != nil {
			return fmt.Errorf("%s: %w", one.ID, err)
		}
		if one.Observed == nil {
			one.Observed = map[string]string{}
		}
		one.Observed[c.Version] = mode
	}
	return nil
}

// observeStartingMode starts an interactive session in a pseudo-terminal, because `claude -p` can start in another mode.
func (c Claude) observeStartingMode(ctx context.Context, tree Tree) (string, error) {
	workspace, err := NewWorkspace(ctx, tree)
	if err != nil {
		return "", err
	}
	defer workspace.Remove()
	userFiles := Tree{Files: map[string]string{".claude/settings.json": modeHookSettings}}
	if err := userFiles.Write(workspace.Home); err != nil {
		return "", err
	}
	api := httptest.NewServer(&modelServer{respond: func(Request) []ToolUse { return nil }})
	defer api.Close()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := c.newCommand(ctx, workspace, api.URL, "go")
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		return "", err
	}
	defer func() { _ = terminal.Close() }()
	screen := make(chan []byte, 1)
	go func() {
		output, _ := io.ReadAll(terminal) // ends with EIO when the session exits
		screen <- output
	}()

	input, err := waitForFile(ctx, filepath.Join(workspace.Home, hookInputFile))
	cancel()
	_ = cmd.Wait() // cancel killed it
	if err != nil {
		return "", fmt.Errorf("the session submitted no prompt: %w; its output is %q", err, <-screen)
	}
	var hookInput struct {
		Mode string `json:"permission_mode"`
	}
	err = json.Unmarshal(input, &hookInput)
	return hookInput.Mode, err
}

// waitForFile returns the content of the file at path as soon as it exists.
func waitForFile(ctx context.Context, path string) ([]byte, error) {
	for {
		if content, err := os.ReadFile(path); err == nil { //nolint:gosec // in the recorder's own workspace
			return content, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}
