package artifact

import (
	"testing"

	"agentgate/internal/model"
)

func TestQueryMatchesWhatUsersType(t *testing.T) {
	const (
		pinned = "pkg:npm/%40acme/db-mcp@1.4.0"
		commit = "5128e1865d670f5d6c9cef000e6dfc4e951fb5b9"
	)
	for _, test := range []struct {
		text, purl string
		expected   Match
	}{
		{"", pinned, ExactMatch},
		{"@acme/db-mcp", pinned, ExactMatch},
		{"DB-MCP@1.4.0", pinned, ExactMatch},
		{"db-mcp v1.4.0", pinned, ExactMatch},
		{"db-mcp 1.3.0, 1.4.0", pinned, ExactMatch},
		{"`db-mcp@1.4.x`", pinned, ExactMatch},
		{"db-mcp@1.4", pinned, ExactMatch},
		{"db-mcp@latest", pinned, ExactMatch},
		{"db-mcp@^1.2.0", pinned, ExactMatch},
		{"db-mcp >=1.2.0 <2", pinned, ExactMatch},
		{"left-pad, @acme/*", pinned, ExactMatch},
		{pinned, pinned, ExactMatch},
		{"pkg:npm/@acme/db-mcp", pinned, ExactMatch},
		{"npx -y @acme/db-mcp@1.4.0", pinned, ExactMatch},
		{"https://www.npmjs.com/package/@acme/db-mcp/v/1.4.0", pinned, ExactMatch},
		{"db-mcp@1.4.1", pinned, OtherVersion},
		{"db-mcp@1.4.0", "pkg:npm/db-mcp@11.4.0", OtherVersion},
		{"pkg:npm/@acme/db", pinned, NoMatch},
		{"pkg:pypi/@acme/db-mcp", pinned, NoMatch},
		{"other", pinned, NoMatch},
		{"db-mcp@1.4.0", "pkg:npm/db-mcp", PossibleMatch},
		{"db-mcp@1.4.0", "pkg:npm/db-mcp@latest", PossibleMatch},
		{"db-mcp@1.4.0", "pkg:npm/db-mcp@%5E1.2.0", PossibleMatch},
		{"db-mcp@1.4.0", "pkg:npm/db-mcp@1.x", PossibleMatch},
		{"db-mcp@1.4.0", "pkg:npm/db-mcp@%5E2.0.0", OtherVersion},
		{"db-mcp@1.4.0", "pkg:npm/db-mcp@~1.3.0", OtherVersion},
		{"Mcp_Server.Git==0.6.2", "pkg:pypi/mcp-server-git@0.6.2", ExactMatch},
		{"docker.io/mcp/fetch:1.0.1", "pkg:docker/mcp/fetch@1.0.1", ExactMatch},
		{"ghcr.io/acme/db:1", "pkg:docker/ghcr.io/acme/db@1", ExactMatch},
		{"pkg:docker/postgres", "pkg:docker/docker.io/library/postgres@17", ExactMatch},
		{"pkg:golang/example.com/tool", "pkg:golang/example.com/tool/cmd/mcp@v1.0.0", ExactMatch},
		{"https://github.com/Acme/action/releases", "pkg:github/acme/action@v1", ExactMatch},
		{"pkg:githubactions/acme/action@v1.0.5", "pkg:github/acme/action@v1", PossibleMatch},
		{"acme/action@5128e18", "pkg:github/acme/action@" + commit, ExactMatch},
		{"acme/action@" + commit, "pkg:github/acme/action@v1.0.5", PossibleMatch},
		{"acme/action@main", "pkg:github/acme/action@main", ExactMatch},
		{"mcp.acme.example", "", ExactMatch},
		{"https://user@MCP.acme.example:8443/sse?key=1", "", ExactMatch},
		{"mcp.acme.example:8443", "", ExactMatch},
		{"mcp.acme.example/sse", "", ExactMatch},
		{"*.acme.example", "", ExactMatch},
	} {
		query, err := ParseQuery(test.text)
		if err != nil {
			t.Fatalf("%s: %v", test.text, err)
		}
		component := model.Component{PURL: test.purl, Host: "mcp.acme.example"}
		if actual := query.Match(test.purl, FormatSearchText(component)); actual != test.expected {
			t.Errorf(
				"%q, parsed as %v, on %s: match %d, expected %d",
				test.text,
				query,
				test.purl,
				actual,
				test.expected,
			)
		}
	}
}

func TestParseSourceNormalizesRepositories(t *testing.T) {
	for source, expected := range map[string]string{
		"Acme/tool":                                        "pkg:github/acme/tool",
		"acme/tool/base-action@v1":                         "pkg:github/acme/tool@v1",
		"github:acme/tool#main":                            "pkg:github/acme/tool@main",
		"git@github.com:acme/tool.git":                     "pkg:github/acme/tool",
		"git+https://x:secret@github.com/acme/tool.git@v2": "pkg:github/acme/tool@v2",
		"https://github.com/acme/tool#subdirectory=server": "pkg:github/acme/tool",
		"https://x:secret@git.example/acme/tool.git?key=1": "pkg:generic/git.example/acme/tool",
	} {
		if purl := ParseSource(source, "").URL; purl.ToString() != expected {
			t.Errorf("%s: got %s, expected %s", source, purl.ToString(), expected)
		}
	}
}

func FuzzParseQuery(f *testing.F) {
	for _, seed := range []string{"db-mcp@1.4.0", "pkg:npm/%40a/b@1 2.0", "npx -p", "https://github.com/a/b#c", "pkg:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		query, err := ParseQuery(text)
		if err != nil {
			return
		}
		for _, term := range query {
			if term.Name == "" {
				t.Errorf("%q has a term without a name", text)
			}
		}
		query.Match("pkg:npm/a@1", "a")
	})
}

func TestFindSkipsTheValueOfAReleaseAgeOption(t *testing.T) {
	found, _ := Find([]string{"bunx", "--minimum-release-age", "86400", "--ignore-scripts", "statusline@latest"})
	if found.Name != "statusline" {
		t.Errorf("the package is %q, expected statusline", found.Name)
	}
}
