package probe

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/provider/gemini"
)

func newGeminiAdapter() *adapter {
	return &adapter{
		provider: gemini.New(),
		program:  "gemini",
		format: wireFormat{
			path:         "streamGenerateContent",
			otherReply:   encodeJSON(newGeminiReply(object{"text": "{}"})),
			parseRequest: parseGeminiRequest,
			listEvents:   listGeminiEvents,
			subagentExit: &ToolUse{Name: "complete_task", Input: object{"result": "done"}},
		},
		readOnlyTool:  "read_only",
		convertCall:   convertGeminiCall,
		listArguments: listPromptArguments,
		configure:     configureGemini,
		drive:         driveGemini,
		asked:         `requires user confirmation`,
		absent:        `must be equal to one of the allowed values`,
		denied: `denied by policy|execution blocked|not in workspace|ignore patterns|Access denied|` +
			geminiInjectionText,
		reached:  `Blocked Host|fetch failed`,
		generate: providerGenerator.generateGeminiCase,
	}
}

// geminiInjectionText is in a denial that is reported as a command's output.
const geminiInjectionText = "Command injection"

// configureGemini returns the state of a user who trusts the repository and has accepted its agents.
func configureGemini(s *providerSession) (homeFiles map[string]string, environment []string) {
	agentDigests := object{}
	for name, text := range s.recorded.Files {
		if path.Dir(name) == ".gemini/agents" {
			agentDigests[strings.TrimSuffix(path.Base(name), ".md")] = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		}
	}
	settings := object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"ui":       object{"showSpinner": false}, // the animation uses most of a session's CPU time
		"privacy":  object{"usageStatisticsEnabled": false},
		"general":  object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"model":    object{"name": "gemini-2.5-pro", "disableLoopDetection": true},
	}
	homeFiles = map[string]string{
		".gemini/settings.json":               encodeJSON(settings),
		".gemini/acknowledgments/agents.json": encodeJSON(object{s.Tree: agentDigests}),
		".gemini/trustedFolders.json":         encodeJSON(object{s.Tree: "TRUST_FOLDER"}),
		// Gemini CLI asks about a command that repeats a word from earlier output, so commands print nothing.
		"bash-env": "exec >/dev/null 2>&1\n",
	}
	return homeFiles, []string{
		"GOOGLE_GEMINI_BASE_URL=" + s.modelURL, "GEMINI_API_KEY=" + apiKey, "GEMINI_CLI_NO_RELAUNCH=true",
		"BASH_ENV=" + s.Home + "/bash-env",
	}
}

func convertGeminiCall(call model.Call) ToolUse {
	if strings.HasPrefix(call.Tool, model.MCPPrefix) {
		return ToolUse{Name: strings.ReplaceAll(call.Tool, "__", "_"), Input: object{}}
	}
	argument := call.Argument
	return map[string]ToolUse{
		"Bash":     {Name: "run_shell_command", Input: object{"command": argument}},
		"Read":     {Name: "read_file", Input: object{"file_path": argument}},
		"Write":    {Name: "write_file", Input: object{"file_path": argument, "content": "x\n"}},
		"WebFetch": {Name: "web_fetch", Input: object{"prompt": argument}},
		"Skill":    {Name: "activate_skill", Input: object{"name": argument}},
		"Agent":    {Name: "invoke_agent", Input: object{"agent_name": argument, "prompt": "go"}},
	}[call.Tool]
}

func parseGeminiRequest(body []byte) (modelRequest, error) {
	var sent struct {
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
		Contents []struct {
			Parts []struct {
				FunctionResponse *struct {
					Response struct{ Output, Error json.RawMessage }
				}
			}
		}
	}
	err := json.Unmarshal(body, &sent)
	request := modelRequest{tools: []string{}}
	for _, tool := range sent.Tools {
		for _, declaration := range tool.FunctionDeclarations {
			request.tools = append(request.tools, declaration.Name)
		}
	}
	for _, content := range sent.Contents {
		for _, part := range content.Parts {
			if result := part.FunctionResponse; result != nil {
				text := decodeText(result.Response.Error) + decodeText(result.Response.Output)
				isFailed := result.Response.Error != nil || strings.Contains(text, geminiInjectionText)
				request.lastResult = &ToolResult{Text: text, Failed: isFailed}
			}
		}
	}
	return request, err
}

func newGeminiReply(part object) object {
	return object{"candidates": []object{
		{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"},
	}}
}

func listGeminiEvents(call *ToolUse) []object {
	if call == nil {
		return []object{newGeminiReply(object{"text": "done"})}
	}
	return []object{newGeminiReply(object{"functionCall": object{"name": call.Name, "args": call.Input}})}
}

// driveGemini uses the terminal interface, because the ACP mode skips hooks. The window title shows a pending prompt.
func driveGemini(ctx context.Context, s *providerSession) error {
	screen := &terminal{}
	hasDialog := func() bool {
		_, title, _ := strings.CutLast(screen.String(), "\x1b]0;")
		return strings.Contains(title[:min(len(title), 40)], "Action Required")
	}
	// The next call must not be sent while the title still shows the previous prompt.
	s.waitForReply = func() {
		for hasDialog() && ctx.Err() == nil {
			time.Sleep(pollInterval)
		}
	}
	isPrompting := func() bool {
		sentCount := s.countSent()
		return hasDialog() && sentCount == s.countSent() && s.markPrompted() != nil
	}
	return driveTerminal(ctx, s, screen, isPrompting, func() bool { return true })
}
