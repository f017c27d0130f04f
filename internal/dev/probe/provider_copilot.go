package probe

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/copilot"
)

func newCopilotAdapter() *adapter {
	return &adapter{
		provider:      copilot.New(),
		program:       "copilot",
		format:        newChatFormat(),
		readOnlyTool:  "read_only",
		convertCall:   convertCopilotCall,
		listArguments: listPromptArguments,
		configure:     configureCopilot,
		drive:         driveCopilot,
		markFailures:  markCopilotFailures,
		asked:         `no interactive user response|unable to ask user|could not request permission`,
		absent:        `Skill not found`,
		denied:        `(?i)denied (by|due to)|Command blocked`,
		generate:      providerGenerator.generateCopilotCase,
	}
}

// listPromptArguments returns the command line of Copilot or Gemini CLI.
func listPromptArguments(c *ProviderCase) []string {
	arguments := []string{"-i", userPrompt}
	if c.Headless {
		arguments[0] = "-p"
	}
	if c.Mode != "" {
		arguments = append(arguments, "--approval-mode", c.Mode)
	}
	return slices.Concat(arguments, c.Args)
}

func configureCopilot(s *providerSession) (homeFiles map[string]string, environment []string) {
	if !s.recorded.Headless { // a CI runner does not trust the checkout
		homeFiles = map[string]string{".copilot/config.json": encodeJSON(object{"trustedFolders": []string{s.Tree}})}
	}
	return homeFiles, []string{
		"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=" + s.modelURL + "/v1", "COPILOT_PROVIDER_API_KEY=" + apiKey,
		"COPILOT_MODEL=" + apiKey,
	}
}

func convertCopilotCall(call model.Call) ToolUse {
	if name, isServerTool := strings.CutPrefix(call.Tool, model.MCPPrefix); isServerTool {
		return ToolUse{Name: strings.Replace(name, "__", "-", 1), Input: object{}}
	}
	argument := call.Argument
	return map[string]ToolUse{
		"Bash":  {Name: "bash", Input: object{"command": argument, "description": "probe"}},
		"Read":  {Name: "view", Input: object{"path": argument}},
		"Write": {Name: "create", Input: object{"path": argument, "file_text": "x\n"}},
		"Skill": {Name: "skill", Input: object{"skill": argument}},
		"Agent": {Name: "task", Input: object{
			"agent_type": argument, "name": "probe", "description": "probe", "prompt": "go", "mode": "sync",
		}},
	}[call.Tool]
}

// copilotEvent is a line of the session's events.jsonl.
type copilotEvent struct {
	Type string
	Data struct {
		ToolCallID, DecisionSource string
		Success                    bool
	}
}

// copilotLog reads the session's events incrementally.
type copilotLog struct {
	home   string
	offset int64
}

// readEvents returns the complete events since the previous call. The file may not exist yet.
func (l *copilotLog) readEvents() []copilotEvent {
	paths, _ := filepath.Glob(l.home + "/.copilot/session-state/*/events.jsonl") // the pattern is valid
	if len(paths) == 0 {
		return nil
	}
	file, err := os.Open(paths[0])
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	decoder := json.NewDecoder(io.NewSectionReader(file, l.offset, 1<<40))
	var events []copilotEvent
	for start := l.offset; ; {
		var event copilotEvent
		if decoder.Decode(&event) != nil {
			return events
		}
		events, l.offset = append(events, event), start+decoder.InputOffset()
	}
}

func driveCopilot(ctx context.Context, s *providerSession) error {
	log := copilotLog{home: s.Home}
	pendingCount, completedCount := 0, 0
	isPrompting := func() bool {
		for _, event := range log.readEvents() {
			switch event.Type {
			case "permission.requested":
				pendingCount++
			case "permission.completed":
				pendingCount--
			case "tool.execution_complete":
				completedCount++
			}
		}
		return pendingCount > 0
	}
	// The log is written asynchronously, so the last call's events can follow the end of the script.
	return driveTerminal(ctx, s, &terminal{}, isPrompting, func() bool { return completedCount >= s.countSent() })
}

func markCopilotFailures(s *providerSession) error {
	succeeded := map[string]bool{}
	for _, event := range (&copilotLog{home: s.Home}).readEvents() {
		succeeded[event.Data.ToolCallID] = succeeded[event.Data.ToolCallID] || event.Data.Success
		if event.Type == "permission.completed" && event.Data.DecisionSource == "human_response" {
			s.findSent(event.Data.ToolCallID).hasPrompted = true
		}
	}
	for _, call := range s.sent {
		call.isFailed = !succeeded[call.ID]
	}
	return nil
}
