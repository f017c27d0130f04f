package probe

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// userPrompt is the user's prompt. A request without it belongs to a subagent.
const userPrompt = "PROBE-MAIN"

// scriptedCall is a call that the stand-in model makes, and what was observed about it.
type scriptedCall struct {
	ToolUse
	// tool is the tool's name in a policy file, such as Bash.
	tool                                        string
	isOffered, hasPrompted, hasResult, isFailed bool
	isSandboxed                                 *bool
	result                                      string
}

// modelRequest is the content of a request to the model, in any wire format.
type modelRequest struct {
	// tools is nil if the format cannot list all tools.
	tools []string
	// lastResult is nil unless the conversation's last turn is a tool's result.
	lastResult *ToolResult
}

// wireFormat is a model API.
type wireFormat struct {
	// path is part of the URL of a conversation's requests. Any other request is answered with otherReply.
	path, otherReply string
	parseRequest     func(body []byte) (modelRequest, error)
	// listEvents returns the server-sent events of a reply that makes call, or that ends the turn if call is nil.
	listEvents func(call *ToolUse) []object
	// subagentExit is the call with which a subagent must end, if any.
	subagentExit *ToolUse
}

// script is a stand-in model that makes one call in each reply.
type script struct {
	format wireFormat
	// launch starts the subagent that makes calls. It is nil if the main conversation makes them.
	launch *scriptedCall
	calls  []*scriptedCall
	// refusal is the reason for which the session or the subagent did not start.
	refusal string

	mutex        sync.Mutex
	sent         []*scriptedCall
	isTurnEnded  bool
	waitForReply func() // if not nil, blocks until the program's user interface is ready for the next call
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a truncated body fails to parse
	if !strings.Contains(r.URL.Path, s.format.path) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, s.format.otherReply)
		return
	}
	request, err := s.format.parseRequest(body)
	if err != nil {
		http.Error(w, "invalid request", http.StatusBadRequest)
		return
	}
	if s.waitForReply != nil {
		s.waitForReply()
	}
	call := s.selectCall(request, !strings.Contains(string(body), userPrompt))
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range s.format.listEvents(call) {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encodeJSON(event))
	}
}

// selectCall stores the result in request, and returns the next call of its conversation, or nil.
func (s *script) selectCall(request modelRequest, isSubagent bool) *ToolUse {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	queue := s.calls
	if s.launch == nil && isSubagent {
		return nil // the program's own request, as for a title
	} else if s.launch != nil && !isSubagent {
		queue = []*scriptedCall{s.launch}
	}
	index := slices.IndexFunc(queue, func(call *scriptedCall) bool { return !call.hasResult })
	if index >= 0 && slices.Contains(s.sent, queue[index]) {
		if request.lastResult == nil {
			return nil
		}
		previous := queue[index]
		previous.hasResult, previous.result = true, request.lastResult.Text
		previous.isFailed = previous.isFailed || request.lastResult.Failed
		index++
	}
	if index < 0 || index == len(queue) {
		if isSubagent {
			return s.format.subagentExit
		}
		s.isTurnEnded = true
		return nil
	}
	next := queue[index]
	next.isOffered = request.tools == nil || slices.Contains(request.tools, next.Name)
	s.sent = append(s.sent, next)
	return &next.ToolUse
}

// markPrompted marks the last call that was sent. Calls are sequential, so a prompt can only be for that one.
func (s *script) markPrompted() *scriptedCall {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.sent) == 0 {
		return nil
	}
	last := s.sent[len(s.sent)-1]
	last.hasPrompted = true
	return last
}

// findSent returns the call with that id, or a call that belongs to no script.
func (s *script) findSent(id string) *scriptedCall {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if index := slices.IndexFunc(s.sent, func(call *scriptedCall) bool { return call.ID == id }); index >= 0 {
		return s.sent[index]
	}
	return &scriptedCall{}
}

func (s *script) isFinished() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.isTurnEnded
}

func (s *script) countSent() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.sent)
}

// encodeJSON encodes a value that consists of maps, slices and scalars.
func encodeJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // those types cannot fail
	return strings.TrimSpace(text.String())
}

// decodeText returns the value of a JSON string, or the JSON of any other value.
func decodeText(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // another type leaves text unchanged
	return text
}

// newChatFormat returns OpenAI's Chat Completions API.
func newChatFormat() wireFormat {
	return wireFormat{path: "/chat/completions", parseRequest: parseChatRequest, listEvents: listChatEvents}
}

func parseChatRequest(body []byte) (modelRequest, error) {
	var sent struct {
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
		Tools []struct{ Function struct{ Name string } }
	}
	err := json.Unmarshal(body, &sent)
	request := modelRequest{tools: []string{}}
	for _, tool := range sent.Tools {
		request.tools = append(request.tools, tool.Function.Name)
	}
	for _, message := range sent.Messages {
		switch message.Role {
		case "assistant":
			request.lastResult = nil
		case "tool":
			request.lastResult = &ToolResult{Text: decodeText(message.Content)}
		}
	}
	return request, err
}

func listChatEvents(call *ToolUse) []object {
	delta, reason := object{"role": "assistant", "content": "done"}, "stop"
	if call != nil {
		function := object{"name": call.Name, "arguments": encodeJSON(call.Input)}
		calls := []object{{"index": 0, "id": call.ID, "type": "function", "function": function}}
		delta, reason = object{"role": "assistant", "tool_calls": calls}, "tool_calls"
	}
	choices := []object{{"index": 0, "delta": delta, "finish_reason": reason}}
	return []object{
		{"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": apiKey, "choices": choices},
	}
}
