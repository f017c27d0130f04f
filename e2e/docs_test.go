package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/rules"
)

func readRepositoryFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestDocsListEveryRule(t *testing.T) {
	const mark = "<!-- What follows is made from the rules' source. -->\n"
	have := readRepositoryFile(t, "docs/rules.md")
	introduction, _, _ := strings.Cut(have, mark)
	expected := introduction + mark
	for _, group := range rules.Groups {
		groupRules := slices.DeleteFunc(
			builtin.Engine().Rules.ListRules(),
			func(rule *rules.Rule) bool { return rule.Group != group },
		)
		expected += "\n## " + string(group) + "\n\n| Rule | Severity | Fires on |\n| --- | --- | --- |\n"
		for _, rule := range groupRules {
			link := fmt.Sprintf("[`%s`](%s)<a id=%[1]q></a>", rule.ID, findRuleSource(t, rule.ID))
			expected += fmt.Sprintf("| %s | %s | %s |\n", link, rule.Severities[0], rule.Summary)
		}
	}
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile("../docs/rules.md", []byte(expected), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if have != expected {
		t.Error("docs/rules.md is stale; run this test with UPDATE=1")
	}
}

// findRuleSource returns the path, from docs, of the file that defines a rule.
func findRuleSource(t *testing.T, id string) string {
	t.Helper()
	shared, _ := filepath.Glob("../rules/*.go")
	ofProviders, _ := filepath.Glob("../rules/*/*.go")
	definition := regexp.MustCompile(`\sID: +"` + id + `",`)
	for _, path := range slices.Concat(shared, ofProviders) {
		if filepath.Base(path) == strings.ReplaceAll(id, "-", "_")+".go" ||
			!strings.HasSuffix(path, "_test.go") && definition.MatchString(readRepositoryFile(t, path[len("../"):])) {
			return filepath.ToSlash(path)
		}
	}
	t.Errorf("no file below rules defines %s", id)
	return ""
}

func TestDocsNameExistingTests(t *testing.T) {
	var sources strings.Builder
	err := doublestar.GlobWalk(os.DirFS(".."), "**/*_test.go", func(path string, _ fs.DirEntry) error {
		sources.WriteString(readRepositoryFile(t, path))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := fs.Glob(os.DirFS(".."), "docs/*.md")
	name := regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w+)`")
	for _, page := range pages {
		for _, found := range name.FindAllStringSubmatch(readRepositoryFile(t, page), -1) {
			if !strings.Contains(sources.String(), "func "+found[1]+"(") {
				t.Errorf("%s names the missing test %s", page, found[1])
			}
		}
	}
}

func TestDocsSchemaListsEveryRule(t *testing.T) {
	var schema struct {
		Definitions struct{ Rule struct{ Enum []string } }
	}
	if err := json.Unmarshal([]byte(readRepositoryFile(t, "docs/policy.schema.json")), &schema); err != nil {
		t.Fatal(err)
	}
	expected := slices.Sorted(slices.Values(builtin.Engine().Rules.ListIDs()))
	if listed := schema.Definitions.Rule.Enum; !slices.Equal(listed, expected) {
		t.Errorf("the schema lists %v, and the rules are %v", listed, expected)
	}
}

func TestDocsExamplePolicyParses(t *testing.T) {
	_, example, _ := strings.Cut(readRepositoryFile(t, "docs/policy.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	file, err := policy.Parse(&model.File{Text: example}, builtin.Engine().NewPolicySchema(), true)
	if err != nil {
		t.Fatal(err)
	}
	if p, _ := (policy.Layers{Org: file, Schema: builtin.Engine().NewPolicySchema()}).Resolve(); len(p.Forbid) == 0 {
		t.Error("the example forbids nothing")
	}
}

func TestDocsLinksResolve(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	link := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	for _, page := range append(pages, "../README.md") {
		page = strings.TrimPrefix(filepath.ToSlash(page), "../")
		for _, found := range link.FindAllStringSubmatch(readRepositoryFile(t, page), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			slugs := strings.ReplaceAll(strings.ToLower(readRepositoryFile(t, target)), " ", "-")
			isAnchor := strings.Contains(slugs, `<a-id="`+found[2]+`">`)
			if found[2] != "" && !isAnchor && !strings.Contains(slugs, "#-"+found[2]+"\n") {
				t.Errorf("%s links to the missing heading %s", page, found[0])
			}
		}
	}
}
