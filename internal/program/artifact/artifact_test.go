package artifact_test

import (
	"strings"
	"testing"

	"agentgate/internal/program/artifact"
)

func TestFind(t *testing.T) {
	for _, test := range []struct {
		line, expectedURL string
		isPinned          bool
	}{
		{"npx -y @acme/db-mcp@1.4.0 --port 1", "pkg:npm/%40acme/db-mcp@1.4.0", true},
		{"env A=1 pnpm dlx db@latest", "pkg:npm/db@latest", false},
		{"uvx --from Db_Mcp[cli]==1.2 db", "pkg:pypi/db-mcp@1.2", true},
		{"uvx db-mcp", "pkg:pypi/db-mcp", false},
		{"docker run -i -e A mcp/db:1", "pkg:docker/mcp/db@1", true},
		{"go run example.com/db@latest", "pkg:golang/example.com/db@latest", false},
		{"npx ./server", "", false},
		{"node server.js", "", false},
	} {
		found, isFound := artifact.Find(strings.Fields(test.line))
		url := ""
		if isFound {
			url = found.URL.ToString()
		}
		if url != test.expectedURL || found.IsPinned != test.isPinned {
			t.Errorf("%q: got %q, pinned %t; expected %q, pinned %t",
				test.line, url, found.IsPinned, test.expectedURL, test.isPinned)
		}
	}
}
