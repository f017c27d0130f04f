//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"

	"agentgate/internal/dev/fakehub"
	"agentgate/internal/dev/probe"
)

// measureGrowth compares the processor time of `diff` on an input, and on one in which every count is ten times larger.
func (b *bench) measureGrowth() {
	// A shorter time is mostly start-up, and counts as this much.
	const minTime = 50 * time.Millisecond
	printHeader("Input", "Size 1", "Size 10", "Ratio", "Memory")
	for _, shape := range []struct {
		name     string
		generate func(size int) (base, change fakehub.Files)
	}{
		{"`forbid` entries, scopes, agents and skills", generateForbidEntries},
		{"Hooks, and the files of their library", generateSharedLibrary},
	} {
		small, _ := b.timeChange(shape.generate(1))
		large, memory := b.timeChange(shape.generate(10))
		printRow(shape.name, formatMillis(small), formatMillis(large), formatRatio(large, max(small, minTime)), memory)
	}
}

func (b *bench) timeChange(base, change fakehub.Files) (cpu time.Duration, memory string) {
	dir := b.writeFiles("growth", base)
	b.commitChange(dir, change)
	took, memory := b.runWithPeakMemory(b.newCommand(dir, "diff", "--format=json", "main", "change"))
	if took.hasFailed() {
		panic(fmt.Sprint("diff exited with status ", took.status))
	}
	return took.cpu, memory
}

// commitChange commits the files of dir to the branch main, and then change to the branch change.
func (b *bench) commitChange(dir string, change fakehub.Files) {
	git := func(args ...string) {
		settings := []string{"git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"}
		b.exec(dir, append(settings, args...)...)
	}
	git("init", "--quiet", "--initial-branch=main")
	git("add", "--all")
	git("commit", "--quiet", "--message=Start")
	git("checkout", "--quiet", "-b", "change")
	panicOnError(probe.Tree{Files: change}.Write(dir))
	git("commit", "--quiet", "--all", "--message=Change")
	git("gc", "--quiet")
}

// joinFormatted formats each index below count, and joins the results.
func joinFormatted(count int, format, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func generateForbidEntries(size int) (base, change fakehub.Files) {
	const agent = "---\nname: a%d\ndescription: Use when a%[1]d is needed.\ntools: Read, Bash, Skill, Agent%[2]s\n---\nWork.\n"
	const skill = "---\ndescription: Use for s%d.\nallowed-tools: Bash(x%[1]d:*)\n---\n!`x%[1]d go`\n"
	const settings = `{"permissions": {"allow": ["Bash(q%d:*)"], "deny": ["Read(./z%[1]d)"]}}`
	count := 12 * size
	base = fakehub.Files{
		".claude/settings.json": `{"permissions": {"allow": [` + joinFormatted(
			6*count,
			`"Bash(tool%d run:*)"`,
			",",
		) + "]}}",
		".github/agentgate.yml": "forbid:\n" + joinFormatted(count, `  - unasked: ["Bash(bad%d:*)"]`, "\n"),
	}
	for i := range 3 * count {
		base[fmt.Sprintf(".claude/agents/a%d.md", i)] = fmt.Sprintf(agent, i, "")
		base[fmt.Sprintf(".claude/skills/s%d/SKILL.md", i)] = fmt.Sprintf(skill, i)
		base[fmt.Sprintf("p%d/.claude/settings.json", i/3)] = fmt.Sprintf(settings, i/3)
	}
	return base, fakehub.Files{".claude/agents/a0.md": fmt.Sprintf(agent, 0, ", Write")}
}

func generateSharedLibrary(size int) (base, change fakehub.Files) {
	const hook = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "node hooks/h%d.js"}]}`
	count := 40 * size
	base = fakehub.Files{
		".claude/settings.json": `{"hooks": {"PreToolUse": [` + joinFormatted(count, hook, ",") + "]}}",
		"hooks/lib.js":          joinFormatted(count, `require("./l%d.js")`, "\n"),
	}
	change = fakehub.Files{}
	for i := range count {
		base[fmt.Sprintf("hooks/h%d.js", i)] = `require("./lib.js")`
		base[fmt.Sprintf("hooks/l%d.js", i)] = fmt.Sprintf("before(%d)", i)
		change[fmt.Sprintf("hooks/l%d.js", i)] = fmt.Sprintf("after(%d)", i)
	}
	return base, change
}
