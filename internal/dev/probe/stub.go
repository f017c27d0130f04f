package probe

import (
	"encoding/json"
	"io"
	"path/filepath"
)

const (
	// stubServer is the command by which a case names an MCP server.
	stubServer = "mcp-stub"
	// stubResult is the result of each of its tools.
	stubResult = "MCP-RESULT"
	// ReadOnlyToolVariable is the environment variable that holds the argument readOnlyTool of ServeStub.
	ReadOnlyToolVariable = "PROBE_READ_ONLY_TOOL"
)

// IsStub reports whether a program was started under the stub server's name.
func IsStub(program string) bool { return filepath.Base(program) == stubServer }

type stubRequest struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Version string `json:"protocolVersion"`
	} `json:"params"`
}

// ServeStub speaks MCP until its input ends. The server has the tools get and put. If readOnlyTool is not empty, it
// also has drop and read_only, and the tool of that name declares readOnlyHint.
func ServeStub(in io.Reader, out io.Writer, readOnlyTool string) {
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	for {
		var request stubRequest
		if requests.Decode(&request) != nil {
			return
		}
		if request.ID != nil && replies.Encode(newStubReply(request, readOnlyTool)) != nil {
			return
		}
	}
}

func newStubReply(request stubRequest, readOnlyTool string) object {
	reply := object{"jsonrpc": "2.0", "id": request.ID}
	switch request.Method {
	case "initialize":
		reply["result"] = object{
			"protocolVersion": request.Params.Version,
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": "stub", "version": "1"},
		}
	case "tools/list":
		reply["result"] = object{"tools": listStubTools(readOnlyTool)}
	case "tools/call":
		reply["result"] = object{"content": []object{{"type": "text", "text": stubResult}}}
	default:
		reply["error"] = object{"code": -32601, "message": "no such method"}
	}
	return reply
}

func listStubTools(readOnlyTool string) []object {
	names := []string{"get", "put"}
	if readOnlyTool != "" {
		names = append(names, "drop", "read_only")
	}
	tools := make([]object, len(names))
	for i, name := range names {
		tools[i] = object{"name": name, "description": name, "inputSchema": object{"type": "object"}}
		if name == readOnlyTool {
			tools[i]["annotations"] = object{"readOnlyHint": true}
		}
	}
	return tools
}
