package probe

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Generate makes agent files in the ways in which people write them, with their mistakes.
func Generate(seed uint64, count int) []*AgentCase {
	g := agentGenerator{newRandomSource(seed)}
	cases := make([]*AgentCase, count)
	for i := range cases {
		id := fmt.Sprintf("generated-%d-%05d", seed, i)
		cases[i] = &AgentCase{
			ID:   id,
			Tree: Tree{Files: map[string]string{".claude/agents/" + id + ".md": g.generateFile(id)}},
		}
	}
	return cases
}

// randomSource makes seeded choices.
type randomSource struct{ *rand.Rand }

func newRandomSource(seed uint64) randomSource {
	return randomSource{rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // seeded on purpose
}

func (d randomSource) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// isRareCase returns one of the choices one time in n, and otherwise the usual text.
func (d randomSource) isRareCase(n int, usual string, choices ...string) string {
	if d.IntN(n) == 0 {
		return d.pick(choices...)
	}
	return usual
}

var (
	plainWords = []string{"Use", "when", "the", "code", "changes", "리뷰", "テスト"}
	// trickyWords mean something in YAML, or are read differently by different parsers.
	trickyWords = []string{
		"note:", "a:b", "#1", "`x`", "**bold**", "[x]", "{y}", `"quoted"`, "it's", "@team", "50%", "a|b", "&", "!", ">",
		"-", "?", ",", `\n`, `\d`, `\/`, "<example>", "http://x.test/#a", "\t", "\u00a0", "\u2028", "\x1b", "😀", "1.5",
		"null", "*", "=", "]", "'",
	}
	plainTools = []string{
		"Read", "Grep", "Bash", "Edit", "Write", "WebFetch", "Agent", "Skill", "NotebookEdit", "CronCreate",
	}
	trickyTools = []string{
		"read", "Task", "*", "Bash(git diff:*)", "Bash(a, b)", "Agent(x)", "Write(docs/**)", "Web*", "MultiEdit",
		"AskUserQuestion", "ExitPlanMode", "KillShell", "Bash(x", "All",
	}
	oddToolLists = []string{
		"[]", `""`, "", "~", "true", "\n  Read: true", ">\n  Read,\n  Bash", "|\n  Read", "&t Read", "!!str Read",
	}
	strayLines = []string{"# a comment", "", "  ", "\t", "# --- section ---", "  # indented", "...", "- stray"}
)

type agentGenerator struct{ randomSource }

func (g agentGenerator) generateFile(name string) string {
	lines := []string{
		g.generateField("name", g.isRareCase(8, name, `"`+name+`"`, "'"+name+"'")),
		g.generateField("description", g.generateDescription()),
	}
	for _, optional := range g.listOptionalLines() {
		if g.IntN(100) < optional.percent {
			lines = slices.Insert(lines, g.IntN(len(lines)+1), optional.line())
		}
	}
	opening := g.isRareCase(25, "---\n", "\ufeff---\n", "--- \n", "---\n\n", "\n---\n")
	closing := g.isRareCase(25, "\n---\n", "\n--- \n", "---\n", "\n----\n")
	text := opening + strings.Join(lines, "\n") + closing + "Body.\n"
	return strings.ReplaceAll(text, "\n", g.isRareCase(5, "\n", "\r\n"))
}

type optionalLine struct {
	percent int
	line    func() string
}

func (g agentGenerator) listOptionalLines() []optionalLine {
	oneOf := func(key string, values ...string) func() string {
		return func() string { return g.generateField(key, g.pick(values...)) }
	}
	toolList := func(key string) func() string {
		return func() string { return g.generateField(key, g.generateTools()) }
	}
	return []optionalLine{
		{80, toolList("tools")},
		{30, toolList("disallowedTools")},
		{15, oneOf("memory", "user", "project", "local", "Project", "true", `"user"`)},
		{15, oneOf("permissionMode", "plan", "default", "acceptEdits", "'plan'")},
		{10, oneOf("background", "true", "false", `"true"`, "yes", "TRUE")},
		{20, oneOf("color", "red", "#f00", `"#f00"`)},
		{8, g.generateHooks},
		{5, toolList("tools")},
		{25, func() string {
			return g.generateField(g.pick("note", "x-meta", "k2", "allowed-tools", "tags"), g.generateInvalidValue())
		}},
		{15, func() string { return g.pick(strayLines...) }},
	}
}

func (g agentGenerator) generateField(key, value string) string {
	if strings.HasPrefix(value, "\n") {
		return key + ":" + g.isRareCase(12, "", " ", " # note", "\t") + value
	}
	colon := g.isRareCase(20, ": ", ":  ", ":\t", " : ", ":")
	ending := g.isRareCase(10, "", " ", "\t", " # note", "  # Bash", "#x")
	return key + colon + value + ending
}

func (g agentGenerator) generateWords(most int) string {
	words := make([]string, 1+g.IntN(most))
	for i := range words {
		words[i] = g.isRareCase(4, g.pick(plainWords...), trickyWords...)
	}
	return strings.Join(words, " ")
}

func (g agentGenerator) generateDescription() string {
	indent := g.isRareCase(8, "\n  ", "\n ", "\n\t", "\n", "\n\n  ", "\n    ", "\n  \t")
	switch g.IntN(10) {
	case 0:
		return `"` + g.generateWords(5) + g.isRareCase(4, "", indent+"more") + `"`
	case 1:
		return "'" + g.generateWords(5) + g.isRareCase(4, "", indent+"more") + "'"
	case 2, 3:
		return g.pick(
			"|",
			">",
			"|-",
			">-",
			"|+",
			">2",
		) + g.isRareCase(
			8,
			"\n  ",
			indent,
		) + g.generateWords(
			5,
		) + indent + g.generateWords(
			5,
		)
	case 4:
		return g.generateWords(4) + indent + g.generateWords(4)
	}
	return g.generateWords(6)
}

func (g agentGenerator) generateTools() string {
	names := make([]string, 1+g.IntN(4))
	for i := range names {
		names[i] = g.isRareCase(4, g.pick(plainTools...), trickyTools...)
	}
	quote := g.isRareCase(4, "", `"`, "'")
	switch g.IntN(10) {
	case 0, 1:
		bullet := "\n" + g.isRareCase(5, "  ", "", "\t", "    ", " ") + g.isRareCase(12, "- ", "-\t", "-  ", "-")
		separator := quote + g.isRareCase(10, "", " # note") + bullet + quote
		return bullet + quote + strings.Join(names, separator) + quote
	case 2, 3:
		gap := g.isRareCase(4, "", " ", "\n  ", "\n")
		separator := quote + "," + g.isRareCase(6, " ", "", gap) + quote
		ending := g.isRareCase(8, "", ",") + g.pick(gap, "", strings.TrimRight(gap, " "))
		return "[" + gap + quote + strings.Join(names, separator) + quote + ending + "]"
	case 4:
		return g.pick(oddToolLists...)
	}
	return quote + strings.Join(names, g.isRareCase(4, ", ", ",", " ", " , ", ",\n  ", "; ", ",\t")) + quote
}

func (g agentGenerator) generateInvalidValue() string {
	return g.pick(
		g.generateWords(4),
		"["+g.generateWords(3)+"]",
		"{a: "+g.generateWords(2)+"}",
		"\n  a: "+g.generateWords(3),
		"\n  - "+g.generateWords(3),
		"\n- a: 1\n  b: "+g.generateWords(2),
		"2024-01-01",
	)
}

func (g agentGenerator) generateHooks() string {
	event := g.pick("PreToolUse", "PostToolUse", "Stop", "preToolUse")
	command := g.isRareCase(3, `"true"`, "true", "echo a: b", `"echo" "x"`)
	sound := "\n    - matcher: Bash\n      hooks:\n        - type: command\n          command: " + command
	malformed := []string{" echo", "\n    - command: x", "\n    - matcher: Bash", "\n    matcher: Bash", " []", ""}
	return "hooks:\n  " + event + ":" + g.isRareCase(3, sound, malformed...)
}
