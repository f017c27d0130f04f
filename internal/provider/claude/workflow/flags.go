package workflow

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
	"agentgate/internal/xslices"
)

// arity is the number of values that a flag takes.
type arity uint8

const (
	noValue arity = iota
	oneValue
	// manyValues takes every word up to the next flag, and a repeated flag adds to them.
	manyValues
	// joinedValues is like manyValues, but reads the words as one value. The action passes only the first.
	joinedValues
)

// A flagGroup is a row of the table of flags.
type flagGroup struct {
	names string // separated by spaces
	arity arity
	read  inputReader // nil for inert flags
}

// listFlagGroups returns Claude Code's flags. Any other flag is a grant when it is added, changed or removed.
func listFlagGroups() []flagGroup {
	return []flagGroup{
		// These select the prompt, the model, the budget or the output.
		{arity: oneValue, names: "-n -r --append-subagent-system-prompt --append-subagent-system-prompt-file " +
			"--append-system-prompt --append-system-prompt-file --autocompact --betas --debug-file --effort " +
			"--fallback-model --from-pr --input-format --json-schema --max-budget-usd --max-thinking-tokens " +
			"--max-turns --name --output-format --prompt-suggestions --remote-control-session-name-prefix " +
			"--resume --session-id --system-prompt --system-prompt-file --system-prompt-snapshot"},
		{arity: noValue, names: "-c -d -h -p -v --ax-screen-reader --brief --continue --debug " +
			"--exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --help " +
			"--include-hook-events --include-partial-messages --no-session-persistence --print " +
			"--replay-user-messages --tmux --verbose --version"},

		// These are compared by their result.
		{"--allowedTools --allowed-tools", manyValues, readValue((*builder).addAllowRules)},
		{"--disallowedTools --disallowed-tools", manyValues, readValue((*builder).addDenyRules)},
		{"--tools", joinedValues, (*builder).limitTools},
		{"--mcp-config", manyValues, readValue((*builder).addServers)},
		{"--add-dir", manyValues, readValue((*builder).addDirectory)},
		{"--dangerously-skip-permissions", noValue, readValue((*builder).bypassPermissions)},
		{"--permission-mode", oneValue, readValue((*builder).setMode)},
		{"--settings", oneValue, readValue((*builder).addSettings)},
		{"--agent --model", oneValue, (*builder).setSetting},

		// These grant.
		{"--permission-prompt-tool", oneValue, grant(model.EffectBypassesPrompts)},
		{"--agents --cloud --environment --remote-control --teleport", oneValue, grant(model.EffectOrdinary)},
		{"--file", manyValues, grant(model.EffectOrdinary)},
		{
			"--allow-account-switch --allow-dangerously-skip-permissions --background --bg --chrome --desktop --ide",
			noValue, grant(model.EffectOrdinary),
		},

		// These restrict.
		{
			"-w --disable-slash-commands --no-chrome --restricted --strict-mcp-config --worktree",
			noValue, (*builder).AddRestriction,
		},
		{"--permission-prompts", oneValue, (*builder).AddRestriction},

		// These select configuration, which can contain both grants and restrictions.
		{"--bare --safe-mode", noValue, (*builder).addUnknownOption},
		{"--setting-sources", oneValue, (*builder).addSelection},
		{"--plugin-dir --plugin-url", manyValues, (*builder).addUnknownOption},
	}
}

func findFlagGroup(name string) (group flagGroup, isKnown bool) {
	for _, candidate := range listFlagGroups() {
		if shell.ContainsWord(candidate.names, name) {
			return candidate, true
		}
	}
	return flagGroup{arity: joinedValues, read: (*builder).addUnknownOption}, false
}

// IsKnownFlag reports whether the table of flags has name.
func IsKnownFlag(name string) bool {
	_, isKnown := findFlagGroup(name)
	return isKnown
}

// A parsedFlag is a flag with the values that take effect.
type parsedFlag struct {
	flagGroup
	name   workflow.Word
	values []workflow.Word
}

// addFlags reads Claude Code's command line.
func (b *builder) addFlags(words []workflow.Word) {
	for _, flag := range b.parseFlags(words) {
		values := flag.values
		if flag.arity == noValue || flag.arity == joinedValues {
			values = []workflow.Word{{Text: workflow.JoinWords(values).Text, Span: flag.name.Span}}
		}
		if len(values) == 0 && flag.arity == oneValue {
			values = []workflow.Word{{Span: flag.name.Span}} // some values are optional
		}
		for _, value := range values {
			if flag.read != nil {
				flag.read(b, flag.name.Text, value)
			}
		}
	}
}

// parseFlags returns each flag once, and passes the other words to addPositional.
func (b *builder) parseFlags(words []workflow.Word) []*parsedFlag {
	var flags []*parsedFlag
	byName := map[string]*parsedFlag{}
	for len(words) > 0 {
		end := 1 + slices.IndexFunc(words[1:], isFlag)
		if end == 0 {
			end = len(words)
		}
		name, values := words[0], words[1:end]
		if !isFlag(name) {
			b.addPositional(words[:end])
			words = words[end:]
			continue
		}
		words = words[end:]
		if text, value, found := strings.Cut(name.Text, "="); found {
			values = append([]workflow.Word{name.Slice(value)}, values...)
			name = name.Slice(text)
		}
		flag := byName[name.Text]
		if flag == nil {
			flag = &parsedFlag{name: name}
			flag.flagGroup, _ = findFlagGroup(name.Text)
			byName[name.Text] = flag
			flags = append(flags, flag)
		}
		b.addPositional(flag.takeValues(values, b.Action != ""))
	}
	return flags
}

// takeValues stores the values that belong to one occurrence of the flag, and returns the remaining words.
func (f *parsedFlag) takeValues(words []workflow.Word, isInAction bool) (remaining []workflow.Word) {
	switch {
	case f.arity == noValue || len(words) == 0:
		return words
	case f.arity == oneValue || f.arity == joinedValues && isInAction:
		f.values = words[:1]
		return words[1:]
	}
	f.values = append(f.values, words...)
	return nil
}

func isFlag(word workflow.Word) bool {
	name, _, _ := strings.Cut(word.Text, "=")
	return strings.HasPrefix(name, "-") && !strings.ContainsAny(name, " \n")
}

// addPositional reads the words that belong to no flag. They are the prompt, unless they are a subcommand that adds a
// server or a plugin, or a variable that may contain more flags.
func (b *builder) addPositional(words []workflow.Word) {
	if len(words) > 1 && (words[0].Text == "mcp" || words[0].Text == "plugin") {
		b.AddOption("claude "+words[0].Text, workflow.JoinWords(words[1:]), model.EffectRunsAutomatically)
		return
	}
	for _, word := range words {
		if word.MaySplit && strings.HasPrefix(word.Text, "$") {
			b.AddUnknownOption("argument", word, model.EffectUnreadable)
		}
	}
}

func (b *builder) addSelection(name string, value workflow.Word) {
	b.AddRestriction(name, value)
	b.AddOption(name, value, model.EffectOrdinary)
}

func (b *builder) bypassPermissions(flag workflow.Word) {
	b.setMode(workflow.Word{Text: "bypassPermissions", Span: flag.Span})
}

// setSetting reads a flag that has the name of a setting.
func (b *builder) setSetting(flag string, value workflow.Word) {
	b.setValue(value.Span, source.String, value.Text, strings.TrimPrefix(flag, "--"))
}

func (b *builder) setModel(_ string, value workflow.Word) { b.setSetting("--model", value) }

// limitTools reads --tools, which offers only the built-in tools that it lists. That is the same as denying the rest.
func (b *builder) limitTools(name string, list workflow.Word) {
	if list.Text == "default" {
		return
	}
	if workflow.HasUnknownPart(list.Text) {
		b.AddUnknownOption(name, list, model.EffectUnreadable)
		return
	}
	offered := xslices.Map(frontmatter.Split(list.Text), catalog.ResolveAlias)
	for _, tool := range b.release.Tools {
		if !slices.Contains(offered, tool.Name) {
			b.addDenyRules(workflow.Word{Text: tool.Name, Span: list.Span})
		}
	}
}
