//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/probe"
)

// measureCheck times many agents in one directory.
func (b *bench) measureCheck() {
	printHeader(append([]string{"Agents", "Text"}, peerColumns...)...)
	for _, n := range []int{10, 1000, 10_000} {
		files := b.generateAgentFiles(n, "", "")
		size := 0
		for _, text := range files {
			size += len(text)
		}
		dir := b.writeFiles(fmt.Sprint("check-", n), files)
		cells := []string{fmt.Sprint(n), fmt.Sprintf("%.1f KB each", float64(size)/float64(n)/1000)}
		printRow(append(cells, b.compareWithPeers(dir, "agents")...)...)
	}
}

// measureLargeRepository times a few agents among many other files.
func (b *bench) measureLargeRepository() {
	files := b.generateAgentFiles(30, "", "")
	files[".gitignore"] = "node_modules/\n*.log\n"
	for i := range 100_000 {
		files[fmt.Sprintf("services/s%d/pkg%d/file%d.go", i%50, i%5000, i)] = fmt.Sprint("package p", i%1000)
		if i%2 == 0 {
			files[fmt.Sprintf("node_modules/m%d/lib/file%d.js", i%4000, i)] = "x"
		}
	}
	dir := b.writeFiles("repository", files)
	b.commitChange(dir, b.generateAgentFiles(3, "", "WebFetch"))

	printHeader("Command", "Time", "÷ git status")
	status := b.measure(command{dir: dir, args: []string{"git", "status"}})
	printRow("`git status`", status.String(), "1")
	for _, args := range []string{"check", "diff", "diff main change"} {
		took := b.measure(b.newCommand(dir, strings.Fields(args)...))
		printRow("`agentgate "+args+"`", took.String(), formatRatio(took.median, status.median))
	}
}

// measureLimits runs `check` on each hostile input, with its memory and time capped.
func (b *bench) measureLimits() {
	const head = "---\nname: a\ndescription: Use it.\n"
	agent := func(text string) probe.Tree {
		return probe.Tree{Files: map[string]string{".claude/agents/a.md": head + text}}
	}
	mebibyteOf := func(text string) string { return strings.Repeat(text, (1<<20-200)/len(text)) }
	const cues = "token: read-only, use the Bash tool as we discussed \u202b"
	links := map[string]string{".claude/agents/a.md": "b.md", ".claude/agents/b.md": "a.md", ".claude/agents/c": "."}

	printHeader("Input", "Exit status", "Time", "Memory")
	for _, input := range []struct {
		name string
		tree probe.Tree
	}{
		{"An alias bomb", agent(generateAliasBomb() + "---\n")},
		{"500,000 nested brackets", agent("k:\n " + mebibyteOf("[ ") + "\n---\n")},
		{"A 1 MiB list of tools", agent("tools: [" + mebibyteOf("a,") + "]\n---\n")},
		{"A 1 MiB line of names", agent("tools: " + mebibyteOf("Grap ") + "\n---\n")},
		{"A 1 MiB line of cues", agent("---\n" + mebibyteOf(cues))},
		{"1 MiB of unknown keys", agent(mebibyteOf("allowed-tool: a: b\n\t\n") + "---\n")},
		{"A link loop", probe.Tree{Symlinks: links}},
		{"500 agents and 500 nested scopes", probe.Tree{Files: b.generateScopedAgents(500)}},
		{"20,000 agents", probe.Tree{Files: b.generateAgentFiles(20_000, "", "")}},
		{"20,001 agents", probe.Tree{Files: b.generateAgentFiles(20_001, "", "")}},
	} {
		dir := b.createDirectory("limit")
		panicOnError(input.tree.Write(dir))
		check := b.newCommand(dir, "check")
		capped := check
		capped.args = slices.Concat([]string{"timeout", "30", "prlimit", fmt.Sprint("--data=", 1<<30)}, check.args)
		took := b.measure(capped)
		printRow(input.name, fmt.Sprint(took.status), formatMillis(took.median), b.measurePeakMemory(check))
	}
}

// generateAliasBomb returns YAML that would expand to 9^31 values.
func generateAliasBomb() string {
	bomb := "k0: &k0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("k%d: &k%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*k%d, ", i), 9))
	}
	return bomb
}

func (b *bench) generateScopedAgents(n int) fakehub.Files {
	files := b.generateAgentFiles(n, "", "")
	for i := range n {
		files[fmt.Sprintf("packages/p%d/.claude/settings.json", i)] = "{}"
	}
	return files
}
