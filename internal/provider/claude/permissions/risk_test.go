package permissions_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
)

// generateCommandRules returns rules for the prefixes of one command line, which often cover each other.
func generateCommandRules(random *rand.Rand) []string {
	commands := catalog.GetCommandTable().All
	arguments := []string{
		"build",
		"-rf",
		"--force",
		".env",
		"~/.ssh/id_rsa",
		"tool@latest",
		"tool@1.2.3",
		"@a/b@next",
		"-c",
		"a.js",
		"rm",
	}
	command := commands[random.IntN(len(commands))]
	words := strings.Fields([]string{command.Name, command.Example(), "mytool"}[random.IntN(3)])
	for range random.IntN(3) {
		words = append(words, arguments[random.IntN(len(arguments))])
	}
	rules := []string{"Bash"}
	for count := range len(words) {
		prefix := strings.Join(words[:count+1], " ")
		rules = append(rules, "Bash("+prefix+")", "Bash("+prefix+":*)", "Bash("+prefix+"*)")
	}
	return rules
}

// generatePathRules returns rules for the ancestors of one path.
func generatePathRules(random *rand.Rand) []string {
	tool := []string{"Read", "Edit"}[random.IntN(2)]
	prefix := []string{"", "/", "~/", "//", "//Users/a/", "../"}[random.IntN(6)]
	names := []string{".ssh", ".env", "src", "tmp", "secrets", "*.pem", "*"}
	rules := []string{tool}
	for range 3 {
		rules = append(rules, tool+"("+prefix+"**)")
		prefix += names[random.IntN(len(names))]
		rules = append(rules, tool+"("+prefix+")")
		prefix += "/"
	}
	return rules
}

func TestRiskIsMonotonic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	release := catalog.GetNewestRelease()
	families := [][]string{
		{
			"WebFetch",
			"WebFetch(domain:*)",
			"WebFetch(domain:*.com)",
			"WebFetch(domain:*.a.com)",
			"WebFetch(domain:b.a.com)",
		},
		{"mcp__db", "mcp__db__*", "mcp__db__query", "Skill", "Skill(a:*)", "Skill(a)"},
	}
	for range 250 {
		families = append(families, generateCommandRules(random), generatePathRules(random))
	}
	coveredCount := 0
	for _, family := range families {
		risks := map[string]model.Risk{}
		for _, text := range family {
			risks[text] = permissions.AssessRule(release, parseRule(text)).Effect.Risk()
		}
		for _, wide := range family {
			engine := permissions.New(permissions.Config{Release: release, Allow: []settings.Rule{parseRule(wide)}})
			for _, narrow := range family {
				if wide == narrow || !engine.Covers(parseRule(narrow)) {
					continue
				}
				coveredCount++
				if risks[wide].Rank() < risks[narrow].Rank() {
					t.Errorf("%s is %s, but it covers %s, which is %s", wide, risks[wide], narrow, risks[narrow])
				}
			}
		}
	}
	if coveredCount < 5000 {
		t.Errorf("only %d pairs of rules were compared", coveredCount)
	}
}
