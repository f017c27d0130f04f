package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentgate/internal/app/store"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/storetest"
)

// loadSecretCases merges the cases with which the command line is tested into one pull request.
func loadSecretCases(t *testing.T) (base, head files, secrets []string) {
	data, err := os.ReadFile("../cmd/agentgate/testdata/faults/secrets.jsonl")
	requireNoError(t, err)
	base, head = files{}, files{}
	for line := range bytes.Lines(data) {
		var c struct {
			Redacted   []string
			Base, Head map[string]any
		}
		requireNoError(t, json.Unmarshal(line, &c))
		secrets = append(secrets, c.Redacted...)
		addFiles := func(target files, source map[string]any) {
			for path, content := range source {
				if object, isObject := content.(map[string]any); isObject {
					content = object["executable"]
				}
				target[path] = fmt.Sprint(content)
			}
		}
		addFiles(base, c.Base)
		addFiles(head, c.Head)
	}
	return base, head, secrets
}

func TestSecretsReachNoOutputAndNoTable(t *testing.T) {
	t.Parallel()
	env := newUnstartedEnvironment(t)
	env.Config.Database = storetest.NewSQLitePath(t)
	env.startServer().org.Install()
	base, head, secrets := loadSecretCases(t)
	const titleToken, reasonPassword = "Zq4Lm8Xw2Rt6Yb9Nc3Hs7Fg", "Willow-Teal"
	secrets = append(secrets, titleToken, reasonPassword)

	outputs := map[string]string{}
	repo := env.addRepo(base)
	pull := repo.Open(fakehub.Proposal{Title: "Use token " + titleToken, Files: head})
	env.waitUntilIdle()
	pull.Comment("maintainer", "/agentgate explain main")
	pull.Comment("maintainer", "/agentgate approve tested with password="+reasonPassword)
	pull.Comment("maintainer", "/agentgate revoke leaks password="+reasonPassword)
	env.waitUntilIdle()
	outputs["checks"] = fmt.Sprint(repo.Runs(pull.Head()))
	outputs["comments"] = fmt.Sprint(listBotComments(pull, ""), pull.Suggestions())

	visitor := env.signIn("maintainer")
	outputs["pending pull requests"] = visitor.fetchPage("/pulls")
	outputs["review page"] = visitor.fetchPage(strings.TrimPrefix(pull.Check().DetailsURL, env.Server.URL))
	pull.Merge("maintainer")
	env.waitUntilIdle()
	for _, list := range []string{"grants", "changes", "agents"} {
		for _, format := range []string{"/%s", "/%s.csv", "/api/%s"} {
			path := fmt.Sprintf(format, list) + "?kind=all"
			outputs[path] = visitor.fetchPage(path)
		}
	}
	subjectPaths := regexp.MustCompile(`/agents/[\w-]+`).FindAllString(outputs["/agents?kind=all"], -1)
	for _, path := range subjectPaths {
		outputs[path] = visitor.fetchPage(path)
	}
	outputs["log"] = env.log.String()

	// The files include the write-ahead log, and so the rows that were deleted, such as finished tasks.
	databaseFiles, _ := filepath.Glob(env.Config.Database + "*")
	for _, path := range databaseFiles {
		data, err := os.ReadFile(path)
		requireNoError(t, err)
		outputs["database"] += string(data)
	}
	for _, table := range []string{"reviews", "review_parts", "changes", "grants", "agent_details", "access_parts"} {
		for _, text := range env.queryColumn(`SELECT detail FROM ` + table) {
			data, err := store.DecompressJSON(text)
			requireNoError(t, err)
			outputs["database"] += string(data)
		}
	}

	if len(subjectPaths) == 0 {
		t.Error("the dashboard lists no subject")
	}
	env.assertContains(outputs["database"], "Use token ********", "password=********")
	env.assertContains(outputs["review page"], "sign.sh", "https://mcp.example.com/v1?key=********")
	for name, output := range outputs {
		for _, secret := range secrets {
			if index := strings.Index(output, secret); index >= 0 {
				t.Errorf("%s contains %q after %q", name, secret, output[max(index-100, 0):index])
			}
		}
	}
}
