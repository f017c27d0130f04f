package probe

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"agentgate/internal/model"
	"agentgate/internal/provider/opencode"
)

func newOpenCodeAdapter() *adapter {
	return &adapter{
		provider:      opencode.New(),
		program:       "opencode",
		format:        newChatFormat(),
		readOnlyTool:  "get",
		convertCall:   convertOpenCodeCall,
		listArguments: func(*ProviderCase) []string { return []string{"serve", "--port", "0"} },
		configure:     configureOpenCode,
		drive:         driveOpenCode,
		denied:        `specified a rule which prevents|PLUGIN-DENIED`,
		reached:       `Transport error`,
		generate:      providerGenerator.generateOpenCodeCase,
	}
}

func configureOpenCode(s *providerSession) (homeFiles map[string]string, environment []string) {
	endpoint := object{
		"npm":     "@ai-sdk/openai-compatible",
		"models":  object{"model": object{}},
		"options": object{"baseURL": s.modelURL + "/v1", "apiKey": apiKey},
	}
	config := object{
		"model": "stand-in/model", "snapshot": false, "enabled_providers": []string{"stand-in"},
		"provider": object{"stand-in": endpoint},
	}
	return map[string]string{".config/opencode/opencode.json": encodeJSON(config)}, []string{
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"npm_config_offline=true",
	}
}

func convertOpenCodeCall(call model.Call) ToolUse {
	if name, isServerTool := strings.CutPrefix(call.Tool, model.MCPPrefix); isServerTool {
		return ToolUse{Name: strings.Replace(name, "__", "_", 1), Input: object{}}
	}
	argument := call.Argument
	return map[string]ToolUse{
		"Bash":  {Name: "bash", Input: object{"command": argument, "description": "probe"}},
		"Read":  {Name: "read", Input: object{"filePath": argument}},
		"Write": {Name: "write", Input: object{"filePath": argument, "content": "x\n"}},
		// Without timeout, the server cannot encode the pending permission request.
		"WebFetch": {Name: "webfetch", Input: object{"url": argument, "format": "text", "timeout": 60}},
		"Tool":     {Name: argument, Input: object{}},
		"Agent":    {Name: "task", Input: object{"subagent_type": argument, "description": "probe", "prompt": "go"}},
	}[call.Tool]
}

// openCodeClient is a client of `opencode serve`.
type openCodeClient struct{ url string }

// send makes a POST request, or a GET request if body is nil, and decodes the reply into result.
func (c openCodeClient) send(ctx context.Context, path string, body object, result any) error {
	method, content := http.MethodGet, ""
	if body != nil {
		method, content = http.MethodPost, encodeJSON(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusOK:
		return json.Unmarshal(reply, result)
	case regexp.MustCompile(`Config\w+Error`).Match(reply):
		return fmt.Errorf("%w: %s", errStartRefused, reply)
	}
	return fmt.Errorf("%s %s returned status %d: %.300s", method, path, response.StatusCode, reply)
}

func driveOpenCode(ctx context.Context, s *providerSession) error {
	output, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := s.cmd.Start(); err != nil {
		return err
	}
	var client openCodeClient
	for lines := bufio.NewScanner(output); client.url == ""; {
		if !lines.Scan() {
			return s.describeExit(s.cmd.Wait(), "")
		}
		client.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	var session struct{ ID string }
	if err := client.send(ctx, "/session", object{"title": "probe"}, &session); err != nil {
		return err
	}
	turnResult := make(chan error, 1)
	go func() {
		prompt := object{"parts": []object{{"type": "text", "text": userPrompt}}}
		turnResult <- client.send(ctx, "/session/"+session.ID+"/message", prompt, new(json.RawMessage))
	}()
	for {
		select {
		case err := <-turnResult:
			if err != nil {
				return err
			}
			return client.markFailures(ctx, s, session.ID)
		case <-time.After(pollInterval):
			if err := client.answerPrompts(ctx, s); err != nil {
				return err
			}
		}
	}
}

// answerPrompts declines every permission request, except that for a subagent's launch.
func (c openCodeClient) answerPrompts(ctx context.Context, s *providerSession) error {
	var requests []struct{ ID string }
	if err := c.send(ctx, "/permission", nil, &requests); err != nil {
		return err
	}
	for _, request := range requests {
		reply := object{"reply": "reject", "message": refusal} // without a message, the turn would end
		if s.markPrompted() == s.launch {
			reply = object{"reply": "once"}
		}
		if err := c.send(ctx, "/permission/"+request.ID+"/reply", reply, new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}

// markFailures reads the state of each call in a session and in its child sessions.
func (c openCodeClient) markFailures(ctx context.Context, s *providerSession, sessionID string) error {
	var messages []struct {
		Parts []struct {
			CallID, Tool string
			State        struct{ Status string }
		}
	}
	if err := c.send(ctx, "/session/"+sessionID+"/message", nil, &messages); err != nil {
		return err
	}
	for _, message := range messages {
		for _, part := range message.Parts {
			s.findSent(part.CallID).isFailed = part.State.Status != "completed" || part.Tool == "invalid"
		}
	}
	var children []struct{ ID string }
	err := c.send(ctx, "/session/"+sessionID+"/children", nil, &children)
	for _, child := range children {
		if err := c.markFailures(ctx, s, child.ID); err != nil {
			return err
		}
	}
	return err
}
