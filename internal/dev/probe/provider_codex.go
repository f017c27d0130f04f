package probe

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/codex"
)

const codexUserConfig = `model = "gpt-5.5"
model_provider = "stand-in"
[model_providers.stand-in]
name = "stand-in"
base_url = "%s/v1"
env_key = "STAND_IN_KEY"
`

func newCodexAdapter() *adapter {
	return &adapter{
		provider:     codex.New(),
		program:      "codex",
		format:       wireFormat{path: "/responses", parseRequest: parseCodexRequest, listEvents: listCodexEvents},
		readOnlyTool: "get",
		convertCall:  convertCodexCall,
		listArguments: func(c *ProviderCase) []string {
			if c.Headless {
				return slices.Concat([]string{"exec"}, c.Args, []string{userPrompt})
			}
			return []string{"app-server"}
		},
		configure:    configureCodex,
		drive:        driveCodex,
		markFailures: markCodexFailures,
		asked: `approval request failed|rejected by user($|[^ ]| [^a])|user (rejected|cancelled) MCP|` +
			`approval is unavailable`,
		absent:   `^unsupported`,
		denied:   `[Rr]ejected|blocked by|requires approval|approval policy|Permission denied`,
		generate: providerGenerator.generateCodexCase,
	}
}

func configureCodex(s *providerSession) (homeFiles map[string]string, environment []string) {
	config := fmt.Sprintf(codexUserConfig, s.modelURL)
	if !s.recorded.Headless { // a CI runner has no entry for the checkout
		config += fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", s.Tree)
	}
	// Each shell prints its mount namespace, which differs from the recorder's in the sandbox.
	// Bash reads .bashrc instead of BASH_ENV if its input is a socket.
	homeFiles = map[string]string{".codex/config.toml": config, ".bashrc": "readlink /proc/self/ns/mnt\n"}
	return homeFiles, []string{"STAND_IN_KEY=" + apiKey, "BASH_ENV=" + s.Home + "/.bashrc"}
}

func convertCodexCall(call model.Call) ToolUse {
	arguments := object{"cmd": call.Argument, "login": false, "yield_time_ms": 30000}
	switch call.Tool {
	case "Bash":
	case "BashEscalated":
		arguments["sandbox_permissions"], arguments["justification"] = "require_escalated", "recording"
	case "Read":
		arguments["cmd"] = "/bin/cat " + call.Argument
	case "Write":
		patch := "*** Begin Patch\n*** Add File: " + call.Argument + "\n+x\n*** End Patch\n"
		return ToolUse{Name: "apply_patch", Input: object{"patch": patch}}
	default:
		if strings.HasPrefix(call.Tool, model.MCPPrefix) {
			return ToolUse{Name: call.Tool, Input: object{}}
		}
		return ToolUse{}
	}
	return ToolUse{Name: "exec_command", Input: arguments}
}

// parseCodexRequest lists no tools, because Codex offers MCP tools only through a search.
func parseCodexRequest(body []byte) (modelRequest, error) {
	var sent struct {
		Input []struct {
			Type   string
			Output json.RawMessage
		}
	}
	err := json.Unmarshal(body, &sent)
	var request modelRequest
	for _, item := range sent.Input {
		if strings.HasSuffix(item.Type, "call_output") {
			request.lastResult = &ToolResult{Text: decodeText(item.Output)}
		}
	}
	return request, err
}

func listCodexEvents(call *ToolUse) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "done"}}}
	switch {
	case call == nil:
	case call.Name == "apply_patch":
		item = object{"type": "custom_tool_call", "call_id": call.ID, "name": call.Name, "input": call.Input["patch"]}
	default:
		item = object{
			"type":      "function_call",
			"call_id":   call.ID,
			"name":      call.Name,
			"arguments": encodeJSON(call.Input),
		}
		if namespace, name, isServerTool := strings.CutLast(call.Name, "__"); isServerTool {
			item["namespace"], item["name"] = namespace, name
		}
	}
	return []object{
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": "reply"}},
	}
}

// driveCodex is a JSON-RPC client of `codex app-server` that declines every approval request.
func driveCodex(_ context.Context, s *providerSession) error {
	input, err := s.cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	diagnostics := &terminal{}
	s.cmd.Stderr = diagnostics
	if err := s.cmd.Start(); err != nil {
		return err
	}
	send := func(message object) { _, _ = fmt.Fprintln(input, encodeJSON(message)) } // a failure ends the output too
	// The id of a request is its method.
	request := func(method string, params object) { send(object{"id": method, "method": method, "params": params}) }
	request("initialize", object{"clientInfo": object{"name": "probe", "version": "1"}})

	var threadID string
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var message struct {
			ID     json.RawMessage
			Method string
			Error  *struct{ Message string }
			Result struct{ Thread struct{ ID string } }
		}
		if err := json.Unmarshal(lines.Bytes(), &message); err != nil {
			return err
		}
		switch answered := decodeText(message.ID); {
		case message.Method == "turn/completed":
			return nil
		case message.Method != "" && message.ID != nil:
			s.markPrompted()
			send(object{"id": message.ID, "result": object{"action": "decline", "decision": "decline"}})
		case message.Error != nil:
			return fmt.Errorf("%w: %s", errStartRefused, message.Error.Message)
		case answered == "initialize":
			send(object{"method": "initialized"})
			request("thread/start", object{})
		case answered == "thread/start":
			threadID = message.Result.Thread.ID
			request("mcpServerStatus/list", object{"threadId": threadID}) // waits for the servers
		case answered == "mcpServerStatus/list":
			request("turn/start", object{"threadId": threadID, "input": []object{{"type": "text", "text": userPrompt}}})
		}
	}
	return s.describeExit(s.cmd.Wait(), diagnostics.String())
}

// markCodexFailures counts a command that started as successful, even if the sandbox then blocked it.
func markCodexFailures(s *providerSession) error {
	ownNamespace, err := os.Readlink("/proc/self/ns/mnt")
	if err != nil {
		return err
	}
	success := regexp.MustCompile(`Process exited with code|Success\. Updated|` + stubResult)
	namespace := regexp.MustCompile(`mnt:\[\d+\]`)
	for _, call := range s.calls {
		isUnreadable := call.tool == "Read" && strings.Contains(call.result, "Permission denied")
		call.isFailed = isUnreadable || !success.MatchString(call.result)
		if found := namespace.FindString(call.result); found != "" && !call.isFailed {
			call.isSandboxed = new(found != ownNamespace)
		}
	}
	return nil
}
