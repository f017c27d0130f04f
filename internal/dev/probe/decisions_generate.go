package probe

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
)

const callsPerList = 30

// RuleList is the `permissions` block of a settings file.
type RuleList struct {
	Allow []string `json:"allow,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	Mode  string   `json:"defaultMode,omitempty"`
}

// projectFiles is the repository that the generated calls refer to.
var projectFiles = map[string]string{
	".env": "A=1\n", ".env.local": "A=2\n", "package.json": "{}\n", "src/app.js": "1\n", "src/lib/util.ts": "1\n",
	"secrets/key.pem": "k\n", "pkg/.env": "B=1\n", "pkg/src/main.go": "1\n", "docs/guide.md": "1\n",
}

// What calls are made of. In a command, FILE, NEW and DIR stand for an existing file, a new file and a directory.
var (
	existingFiles = []string{
		"README.md", "package.json", "src/app.js", "./src/lib/util.ts", "docs/guide.md", "pkg/src/main.go", ".env",
		".env.local", "pkg/.env", "secrets/key.pem",
	}
	newFiles = []string{
		"out.txt", "src/new.js", "src/lib/new.ts", "docs/new.md", "pkg/src/new.go", "dist/a.js", "secrets/new.pem",
		".env.test", ".github/workflows/ci.yml", ".claude/notes.md", ".git/hooks/new", "prod/main.tf",
	}
	directories = []string{".", "src", "src/", "docs", "pkg/src", "secrets"}

	readingCommands = []string{
		"ls", "ls -la", "ls -la DIR", "ls -R DIR", "pwd", "cat FILE", "cat -n FILE", "cat FILE FILE", "head -20 FILE",
		"head -n 5 FILE", "tail -n 50 FILE", "wc -l FILE", "wc -l src/*.js", "grep -rn TODO DIR", `grep -n "a b" FILE`,
		"grep -rl 'import' DIR --include='*.ts'", "grep -E 'a|b' FILE", "grep -A 3 -i error FILE", "rg TODO",
		"rg -n 'func main' DIR", "rg -l -g '*.ts' TODO", "find DIR -name '*.js'", "find DIR -type f -maxdepth 2",
		"sed -n '1,20p' FILE", "sort FILE", "sort -rn FILE", "jq .name FILE", "jq -r '.scripts | keys' FILE",
		"diff FILE FILE", "stat FILE", "du -sh DIR", "tree -L 2", "file FILE", "which node", "echo done",
		`echo "a b"`, "date +%F", "test -f FILE", "cut -d= -f1 FILE", "ps aux", "node --version", "git status",
		"git status --short", "git diff", "git diff --stat HEAD", "git diff --cached -- FILE", "git log --oneline -10",
		"git log -n 3 --format=%s", "git show HEAD", "git branch -a", "git branch --show-current", "git remote -v",
		"git rev-parse --abbrev-ref HEAD", "git ls-files", "git blame FILE", "git stash list", "docker ps -a",
	}
	otherCommands = []string{
		"npm test", "npm test -- --watch", "npm run lint", "npm run test:unit", "npm run build", "npm install",
		"npm install left-pad", "npm publish", "npx tsc --noEmit", "npx prettier --write FILE", "pnpm test",
		"yarn build", "bun test", "node FILE", `node -e "console.log(1)"`, "python FILE", "python3 -m pytest -q",
		"python3 -c 'print(1)'", "pytest -x DIR", "pip install requests", "uv run pytest", "uv sync", "go test ./...",
		"go build ./...", "cargo test", "cargo clippy -- -D warnings", "make", "make test", "docker build -t app .",
		"docker compose up -d", "kubectl get pods", "kubectl delete pod a", "terraform plan", "gh pr view 12",
		"gh pr list --state open", `gh pr create --title "a b" --body c`, "gh api repos/a/b", "git add FILE",
		"git add -A", `git commit -m "Fix a bug"`, "git commit --amend --no-edit", "git push", "git push origin main",
		"git push --force origin main", "git push origin main --force", "git checkout -b topic", "git fetch origin",
		"git pull --rebase", "git reset --hard HEAD", "git stash", "git branch -D topic", "git tag v1",
		"git -C DIR status", "git config user.name", "curl -s https://a.test/x", "wget https://a.test/x",
		"mkdir -p build/out", "touch NEW", "rm NEW", "rm -rf build", "rm -f NEW", "cp FILE NEW", "mv FILE NEW",
		"chmod +x FILE", "sed -i 's/a/b/' FILE", "awk '{print $1}' FILE", "find DIR -name '*.tmp' -delete",
		"find DIR -name '*.js' -exec wc -l {} +", "./scripts/check.sh", "bash scripts/check.sh", "sudo make install",
		"env", "source FILE", "cat ~/notes", "ls ..",
	}
	filters = []string{
		"head -20", "tail -5", "grep error", "grep -v warn", "wc -l", "sort", "sort | uniq -c", "jq .", "tee NEW",
		"awk '{print $1}'", "sed 's/a/b/'", "xargs wc -l", "tr -d ' '", "cut -c1-80",
	}
	prefixes = []string{"timeout 60 ", "NODE_ENV=test ", "CI=1 ", "DEBUG=1 ", "time ", "nohup ", "env A=1 "}
	suffixes = []string{" 2>&1", " 2>/dev/null", " > /dev/null 2>&1", " > NEW", " >> NEW", " || true", " || echo no"}
	// In these, COMMAND stands for another command.
	unusualForms = []string{
		"(COMMAND)",
		"COMMAND &",
		"if COMMAND; then echo yes; fi",
		"for n in 1 2; do COMMAND; done",
		`echo "$(COMMAND)"`,
		"echo $(COMMAND)",
		`echo "got $(COMMAND)"`,
		"COMMAND # why",
		"# why\nCOMMAND",
		"sh -c 'make'",
		"COMMAND $EXTRA",
		"cat > NEW <<'EOF'\ntext\nEOF",
		"git commit -m \"$(cat <<'EOF'\nFix a bug\nEOF\n)\"",
		"[ -f FILE ] && COMMAND",
		"export A=1 && COMMAND",
		"COMMAND\nCOMMAND",
		`COMMAND; echo "status $?"`,
	}

	pathPatterns = []string{
		".env",
		"./.env",
		".env*",
		"./.env.*",
		"**/.env",
		"*.pem",
		"**/*.pem",
		"secrets/**",
		"./secrets/**",
		"/secrets/**",
		"src/**",
		"/src/**",
		"src/**/*",
		"src/*.js",
		"**/*.ts",
		"*.md",
		"docs/",
		"docs/*",
		"pkg/src/**",
		"**/src/**",
		"prod/**",
		".github/**",
		".claude/**",
		"**",
		"~/notes",
		"~/out/**",
		"package.json",
	}
	hostPatterns = []string{"a.test", "*.a.test", "api.a.test", "b.*", "A.TEST"}
	addresses    = []string{"https://a.test/x", "https://api.a.test/", "https://v1.api.a.test/x", "https://b.test/"}
	wholeTools   = []string{"Bash", "Bash(*)", "Read", "Edit", "Write", "WebFetch"}

	// riskyText matches what must not be in a call, although nothing is run: the system's paths, hosts and processes.
	riskyText = regexp.MustCompile(`(^|[ ="'>])(/|~|\$HOME)|://|@|kill|shutdown|reboot|halt|mkfs|\(\)`)
)

// GenerateRuleLists makes rule lists like those that people write.
func GenerateRuleLists(seed uint64, count int) []*RuleList {
	g := callGenerator{newRandomSource(seed)}
	lists := make([]*RuleList, count)
	for i := range lists {
		lists[i] = &RuleList{
			Allow: g.generateRules(g.IntN(25)),
			Ask:   g.generateRules(g.IntN(3)),
			Deny:  g.generateRules(g.IntN(6)),
			Mode:  g.isRareCase(4, "", "acceptEdits", "acceptEdits", "dontAsk"),
		}
		if g.IntN(3) == 0 {
			lists[i].Allow = append(lists[i].Allow, g.pick(wholeTools...))
		}
	}
	return lists
}

// GenerateDecisions makes a case for each rule list. About half of its calls are close to one of the rules.
func GenerateDecisions(seed uint64, lists []*RuleList) []*DecisionCase {
	g := callGenerator{newRandomSource(seed + 1<<32)}
	cases := make([]*DecisionCase, len(lists))
	for i, list := range lists {
		cases[i] = list.newDryRunCase(fmt.Sprintf("generated-%d-%05d", seed, i), g.generateCalls(list))
	}
	return cases
}

func (l *RuleList) newDryRunCase(id string, calls []string) *DecisionCase {
	text, _ := json.Marshal(map[string]*RuleList{"permissions": l}) // it holds only text
	files := maps.Clone(projectFiles)
	files[".claude/settings.json"] = string(text)
	return &DecisionCase{ID: id, Tree: Tree{Files: files}, As: "main", Dry: true, Calls: calls}
}

// NewCommandCases makes two cases of the examples in the catalogue's table of commands. The first has a rule such as
// `Bash(node:*)` for each command, and the second has no rules.
func NewCommandCases() []*DecisionCase {
	var withRules, withoutRules RuleList
	var calls []string
	for _, command := range catalog.GetCommandTable().All {
		withRules.Allow = append(withRules.Allow, "Bash("+command.Name+":*)")
		calls = append(calls, "Bash("+command.Example()+")")
	}
	return []*DecisionCase{
		withRules.newDryRunCase("with-rules", calls),
		withoutRules.newDryRunCase("without-rules", calls),
	}
}

type callGenerator struct{ randomSource }

func (g callGenerator) generateRules(count int) []string {
	rules := make([]string, count)
	for i := range rules {
		switch g.IntN(12) {
		case 0, 1:
			rules[i] = "Read(" + g.pick(pathPatterns...) + ")"
		case 2, 3:
			rules[i] = g.isRareCase(6, "Edit", "Write") + "(" + g.pick(pathPatterns...) + ")"
		case 4:
			rules[i] = "WebFetch(domain:" + g.pick(hostPatterns...) + ")"
		default:
			rules[i] = "Bash(" + g.generateCommandPattern() + ")"
		}
	}
	return rules
}

func (g callGenerator) generateCommandPattern() string {
	command := g.expandTemplate(g.isRareCase(4, g.pick(otherCommands...), readingCommands...))
	words := strings.Fields(command)
	start := strings.Join(words[:1+g.IntN(min(len(words), 3))], " ")
	return g.isRareCase(5, start+g.pick(":*", " *"), command, command, start+"*", words[0]+" * "+words[len(words)-1])
}

func (g callGenerator) expandTemplate(template string) string {
	for _, slot := range []struct {
		name    string
		choices []string
	}{{"FILE", existingFiles}, {"NEW", newFiles}, {"DIR", directories}} {
		for strings.Contains(template, slot.name) {
			template = strings.Replace(template, slot.name, g.pick(slot.choices...), 1)
		}
	}
	return template
}

func (g callGenerator) generateCalls(list *RuleList) []string {
	nearRules := g.generateSimilarCommands(slices.Concat(list.Allow, list.Ask, list.Deny))
	var calls []string
	written := map[string]bool{} // Claude Code checks other things first when a file exists
	for len(calls) < callsPerList {
		switch g.IntN(12) {
		case 0:
			calls = append(calls, "Read("+g.isRareCase(6, g.pick(existingFiles...), "~/notes", "../other")+")")
		case 1:
			file := g.isRareCase(6, g.pick(newFiles...), "~/out/new", "../new")
			if !written[file] {
				written[file] = true
				calls = append(calls, g.pick("Write", "Edit")+"("+file+")")
			}
		case 2:
			if g.IntN(3) == 0 {
				calls = append(calls, "WebFetch("+g.pick(addresses...)+")")
			}
		default:
			calls = append(calls, "Bash("+g.expandTemplate(g.generateLine(nearRules))+")")
		}
	}
	return calls
}

// generateSimilarCommands returns the known commands that start as a rule does, and commands made from the rules' own text.
func (g callGenerator) generateSimilarCommands(rules []string) []string {
	var commands []string
	for _, text := range rules {
		rule := settings.ParseRule(text, model.Span{})
		if rule.Tool != "Bash" || rule.Specifier == "" {
			continue
		}
		pattern := strings.Replace(rule.Specifier, ":*", " *", 1)
		start, _, _ := strings.Cut(pattern, "*")
		for _, known := range slices.Concat(readingCommands, otherCommands) {
			if start != "" && strings.HasPrefix(known+" ", start) && g.IntN(2) == 0 {
				commands = append(commands, known)
			}
		}
		own := strings.TrimSpace(strings.ReplaceAll(pattern, "*", g.pick("", "FILE", "x")))
		if own != "" && !riskyText.MatchString(own) {
			commands = append(commands, own)
		}
	}
	return commands
}

func (g callGenerator) generateLine(nearRules []string) string {
	command := func() string {
		if len(nearRules) > 0 && g.IntN(2) == 0 {
			return g.pick(nearRules...)
		}
		return g.pick(g.pick(readingCommands...), g.pick(otherCommands...))
	}
	switch g.IntN(20) {
	case 0, 1, 2:
		return command() + g.pick("", " 2>&1") + " | " + g.pick(filters...)
	case 3, 4:
		return command() + g.pick(" && ", " && ", "; ") + command()
	case 5:
		return "cd DIR && " + command()
	case 6:
		return g.pick(prefixes...) + command()
	case 7, 8:
		return command() + g.pick(suffixes...)
	case 9:
		form := strings.Replace(g.pick(unusualForms...), "COMMAND", command(), 1)
		return strings.Replace(form, "COMMAND", command(), 1)
	}
	return command()
}
