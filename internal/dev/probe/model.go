package probe

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// ToolUse is a call that the model makes.
type ToolUse struct {
	ID    string
	Name  string
	Input map[string]any
}

// ToolResult is what Claude Code tells the model about a call.
type ToolResult struct {
	Text   string
	Failed bool
}

// Request is one request that Claude Code sent to the model.
type Request struct {
	Body    string                // all of it, in JSON
	Opening string                // the conversation's first message, in JSON
	Tools   []string              // the tools that are offered
	Results map[string]ToolResult // of the conversation's calls so far, by id
}

// A modelServer stands in for the API. It answers each request with the calls that respond returns, or else with "done".
type modelServer struct {
	mu      sync.Mutex
	respond func(Request) []ToolUse
}

type apiRequest struct {
	Model    string `json:"model"`
	Messages []struct {
		Content json.RawMessage `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name string `json:"name"`
	} `json:"tools"`
}

func (m *modelServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		http.Error(w, "the recorder reaches no host", http.StatusForbidden)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var sent apiRequest
	if json.Unmarshal(body, &sent) != nil || len(sent.Messages) == 0 || strings.Contains(r.URL.Path, "count_tokens") {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"input_tokens": 1}`)
		return
	}

	request := Request{Body: string(body), Opening: string(sent.Messages[0].Content), Results: listToolResults(sent)}
	for _, tool := range sent.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	m.mu.Lock()
	calls := m.respond(request)
	m.mu.Unlock()
	writeReply(w, sent.Model, calls)
}

func listToolResults(sent apiRequest) map[string]ToolResult {
	results := map[string]ToolResult{}
	for _, message := range sent.Messages {
		var blocks []struct {
			ID      string          `json:"tool_use_id"`
			IsError bool            `json:"is_error"`
			Content json.RawMessage `json:"content"`
		}
		_ = json.Unmarshal(message.Content, &blocks) // a message of plain text has no blocks
		for _, block := range blocks {
			if block.ID == "" {
				continue
			}
			text := string(block.Content)
			_ = json.Unmarshal(block.Content, &text) // a list of blocks stays in JSON
			results[block.ID] = ToolResult{Text: text, Failed: block.IsError}
		}
	}
	return results
}

// object is a JSON object that is only written.
type object = map[string]any

// writeReply streams a message as the Messages API does.
func writeReply(w http.ResponseWriter, modelName string, calls []ToolUse) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, event object) {
		event["type"] = kind
		data, _ := json.Marshal(event)
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	sendBlock := func(index int, start, delta object) {
		send("content_block_start", object{"index": index, "content_block": start})
		send("content_block_delta", object{"index": index, "delta": delta})
		send("content_block_stop", object{"index": index})
	}

	usage := object{"input_tokens": 1, "output_tokens": 1}
	send("message_start", object{"message": object{
		"id":      "msg_" + rand.Text(),
		"type":    "message",
		"role":    "assistant",
		"model":   modelName,
		"content": []object{},
		"usage":   usage,
	}})
	stopReason := "tool_use"
	if len(calls) == 0 {
		stopReason = "end_turn"
		sendBlock(0, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"})
	}
	for i, call := range calls {
		input, _ := json.Marshal(call.Input)
		start := object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}
		sendBlock(i, start, object{"type": "input_json_delta", "partial_json": string(input)})
	}
	send("message_delta", object{"delta": object{"stop_reason": stopReason}, "usage": usage})
	send("message_stop", object{})
}
