//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"agentgate/internal/builtin"
	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/probe"
)

var (
	nameLine  = regexp.MustCompile(`(?m)^name:.*$`)
	toolsLine = regexp.MustCompile(`(?m)^tools: .*$`)
)

// loadAgentTexts returns the corpus's agents, or without a corpus generated ones, in a fixed random order.
func loadAgentTexts(corpus string) []string {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // seeded on purpose
	if corpus == "" {
		return generateAgents(random)
	}
	texts := loadCorpusAgents(corpus)
	random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	return texts
}

// loadCorpusAgents leaves out the agents whose YAML needs Claude Code's repair, because one peer stops at the first.
func loadCorpusAgents(corpus string) []string {
	var texts []string
	for _, c := range must(probe.ReadCases[probe.AgentCase](corpus)) {
		for _, text := range c.Files {
			header, _, _ := strings.Cut(strings.TrimPrefix(text, "---"), "\n---")
			var fields struct{ Name, Description string }
			if yaml.Unmarshal([]byte(header), &fields) == nil && fields.Name != "" && fields.Description != "" {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// generateAgents returns agents of about 6 KB, made of the words in the rules' explanations.
func generateAgents(random *rand.Rand) []string {
	var words []string
	for _, rule := range builtin.Engine().Rules.ListRules() {
		words = append(words, strings.Fields(strings.ReplaceAll(rule.Explanation, "---", ""))...)
	}
	phrase := func(length int) string {
		picked := make([]string, length)
		for i := range picked {
			picked[i] = strings.Trim(words[random.IntN(len(words))], "`\"#:*[]{}")
		}
		return strings.Join(picked, " ")
	}
	var texts []string
	for range 200 {
		text := "---\nname: x\ndescription: Use when " + phrase(25) + "\ntools: Read, Grep, Edit\n---\n"
		for range 60 + random.IntN(100) {
			text += "- " + phrase(10) + "\n"
		}
		texts = append(texts, text)
	}
	return texts
}

// generateAgentFiles returns n agents. The salt makes their text differ from that of other calls. Each agent whose tools are on
// one line also gets the extra tools.
func (b *bench) generateAgentFiles(n int, salt, extraTools string) fakehub.Files {
	files := fakehub.Files{}
	for i := range n {
		text := b.agentTexts[i%len(b.agentTexts)]
		name := nameLine.FindStringIndex(text)
		text = fmt.Sprintf("%sname: agent-%d%s\nNote %s.\n", text[:name[0]], i, text[name[1]:], salt)
		tools := toolsLine.FindStringIndex(text)
		if tools != nil && extraTools != "" && !strings.HasSuffix(text[:tools[1]], "]") {
			text = text[:tools[1]] + ", " + extraTools + text[tools[1]:]
		}
		files[fmt.Sprintf(".claude/agents/agent-%d.md", i)] = text
	}
	return files
}

const projectSettings = `{
  "permissions": {"allow": ["Bash(npm test)", "Bash(npm run lint)"], "deny": ["Read(./.env)", "Bash(git push:*)"]},
  "hooks": {
    "PreToolUse": [{"matcher": "Bash", "hooks": [
      {"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh"}]}],
    "PostToolUse": [{"matcher": "Edit|Write", "hooks": [
      {"type": "command", "command": "python3 \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/format.py"}]}]
  }
}`

// generateProject returns a repository shaped like the real ones: n agents, 10 skills with scripts, settings with two hooks,
// one of which loads a further script, and 200 other files.
func (b *bench) generateProject(n int, salt string) fakehub.Files {
	files := b.generateAgentFiles(n, salt, "")
	script := func(text string) string { return fakehub.NewExecutable("#!/bin/sh\n# " + salt + "\n" + text + "\n") }
	files["CLAUDE.md"] = "# Notes\n\nRun the tests before you commit. " + salt
	files[".claude/settings.json"] = projectSettings
	files[".claude/hooks/guard.sh"] = script(`. "$CLAUDE_PROJECT_DIR"/.claude/hooks/common.sh` + "\nis_safe || exit 2")
	files[".claude/hooks/common.sh"] = script(`is_safe() { ! grep -q 'rm -rf'; }`)
	files[".claude/hooks/format.py"] = "# " + salt + "\nimport sys\nsys.exit(0)\n"
	for i := range 10 {
		dir := fmt.Sprintf(".claude/skills/skill-%d", i)
		files[dir+"/status.sh"] = script(fmt.Sprint("git log --oneline -", i+1))
		files[dir+"/SKILL.md"] = fmt.Sprintf(
			"---\ndescription: Use to prepare release %d.\nallowed-tools: Bash(%s/status.sh)\n---\n!`%[2]s/status.sh`\n%s\n",
			i,
			dir,
			strings.Repeat("Check the next item of "+salt+" before the release.\n", 60),
		)
	}
	for i := range 200 {
		files[fmt.Sprintf("src/package%d/file%d.go", i%20, i)] = fmt.Sprint("package p", i%20)
	}
	return files
}

// writeFiles makes a directory that holds the files.
func (b *bench) writeFiles(name string, files fakehub.Files) string {
	dir := b.createDirectory(name)
	panicOnError(probe.Tree{Files: files}.Write(dir))
	return dir
}
