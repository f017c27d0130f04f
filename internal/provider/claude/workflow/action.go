package workflow

import (
	"encoding/json/v2"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/workflow"
)

// mentionRules is what the action allows when it answers a mention, so that it can commit and push its work. It
// pushes through a script of its own or through the API, which `git push` represents here.
const mentionRules = "Bash(git add:*),Bash(git commit:*),Bash(git rm:*),Bash(git push origin HEAD)"

// addAction reads a step that uses claude-code-action or its base action.
func (b *builder) addAction() {
	name := workflow.ParseActionName(b.Action)
	b.version = resolveActionVersion(b.Action)
	b.removeIgnoredInputs()
	if !strings.HasPrefix(name, "anthropics/") {
		b.AddOption("uses", workflow.Word{Text: b.Action, Span: b.Span}, model.EffectUnreadable)
	}
	if !strings.HasSuffix(name, "base-action") {
		b.addActionDefaults()
	}
	for _, input := range b.Inputs {
		read := findInputGroup(input.Name).read
		switch {
		case read == nil || strings.TrimSpace(input.Value.Text) == "":
		case len(input.Value.Text) > workflow.MaxValueBytes:
			b.AddUnknownOption(input.Name, input.Value, model.EffectUnreadable)
		default:
			read(b, input.Name, input.Value)
		}
	}
}

// removeIgnoredInputs moves the inputs that the pinned release does not read from Inputs to IgnoredInputs.
func (b *builder) removeIgnoredInputs() {
	b.Inputs = slices.DeleteFunc(slices.Clone(b.Inputs), func(input workflow.Input) bool {
		group := findInputGroup(input.Name)
		if !group.isIgnoredBy(b.version) {
			return false
		}
		ignored := IgnoredInput{Input: input, Replacement: group.replacement, FirstRelease: group.since}
		b.IgnoredInputs = append(b.IgnoredInputs, ignored)
		return true
	})
}

// addActionDefaults adds what claude-code-action does without being asked. The base action does none of it.
func (b *builder) addActionDefaults() {
	b.ChecksActor = true
	b.SkipsForks = b.version.isAtLeast(firstSkippingForks)
	if b.GetInput("github_token").Text == "" && canGetAppToken(b.Token) {
		b.Token = append(b.Token, newAppToken(b.Span)...)
	}
	if b.answersMentions() {
		mentions := &builder{Job: &Job{}, flags: newEmptySettings(b.Span)}
		mentions.addAllowRules(workflow.Word{Text: mentionRules, Span: b.Span})
		b.Mentions = mentions.flags
		b.ImpliedMode = "acceptEdits"
	}
	if b.defaultsToAutoMode() {
		b.ImpliedMode = "auto"
	}
}

// answersMentions reports whether the action may run in its "tag" mode.
func (b *builder) answersMentions() bool {
	if progress := b.GetInput("track_progress").Text; progress != "" && progress != "false" {
		return true
	}
	hasPrompt := b.GetInput("prompt").Text != ""
	if mode := b.GetInput("mode").Text; mode != "" && b.version.isBefore(firstV1) {
		return mode == "tag"
	}
	return !hasPrompt || b.GetInput("mode").Text == "tag"
}

// defaultsToAutoMode reports whether the action passes `--permission-mode auto` before the step's own flags.
func (b *builder) defaultsToAutoMode() bool {
	exceptions := []workflow.Word{
		b.GetInput("allowed_bots"),
		b.GetInput("allowed_non_write_users"),
		b.GetInput("path_to_claude_code_executable"),
		b.Env[baseURLVariable],
	}
	if b.version.isBefore(firstDefaultingToAuto) || slices.ContainsFunc(exceptions, isNonEmpty) {
		return false
	}
	input := b.GetInput("settings")
	if !isNonEmpty(input) {
		return true
	}
	var inline struct {
		Permissions struct {
			DefaultMode string `json:"defaultMode"`
		} `json:"permissions"`
		Env struct {
			BaseURL string `json:"ANTHROPIC_BASE_URL"`
		} `json:"env"`
	}
	if !strings.HasPrefix(strings.TrimSpace(input.Text), "{") {
		return false // a path
	}
	if err := json.Unmarshal([]byte(input.Text), &inline); err != nil {
		return true // it may be valid once its expressions are replaced, and addSettings reports it as unreadable
	}
	mode := inline.Permissions.DefaultMode
	return !isNonEmpty(workflow.Word{Text: inline.Env.BaseURL}) && (mode == "" || mode == "auto")
}

// isNonEmpty reports whether value has text at run time. Of the expressions, only a secret and a property of the
// `github` context are assumed to.
func isNonEmpty(value workflow.Word) bool {
	text := strings.TrimSpace(value.Text)
	expression, isExpression := strings.CutPrefix(text, "${{ ")
	if !isExpression || !strings.HasSuffix(text, "}}") {
		return text != ""
	}
	isProperty := strings.HasPrefix(expression, "secrets.") || strings.HasPrefix(expression, "github.")
	return isProperty && !strings.Contains(expression, "&&")
}

// addClaudeArgs reads the input that the action splits into flags.
func (b *builder) addClaudeArgs(name string, value workflow.Word) {
	truncated := value.SplitWith(func(text string) []string { return []string{b.removeIgnoredText(text)} })[0]
	arguments, err := workflow.Word{Text: truncated.Text, Span: value.Span}.SplitArguments()
	if err != nil {
		b.AddUnknownOption(name, value, model.EffectUnreadable)
		return
	}
	b.addFlags(arguments)
}

// removeIgnoredText returns the part of claude_args that reaches Claude Code. An unquoted `#`, even inside a word,
// starts a comment that includes all later lines. Early releases also split words at unquoted shell operators, which
// turns Bash(gh:*) into Bash.
func (b *builder) removeIgnoredText(text string) string {
	if !b.version.isBefore(firstStrippingComments) {
		isComment := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }
		text = strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), isComment), "\n")
	}
	splitsAtOperators := b.version.isBefore(firstEscapingOperators)
	var kept strings.Builder
	var quote rune
	isEscaped := false
	for _, char := range text {
		switch {
		case isEscaped:
			isEscaped = false
		case char == '\\' && quote != '\'':
			isEscaped = true
		case char == quote:
			quote = 0
		case quote != 0:
		case char == '"' || char == '\'':
			quote = char
		case char == '#':
			return kept.String()
		case splitsAtOperators && strings.ContainsRune("()|&;<>", char):
			char = ' '
		}
		kept.WriteRune(char)
	}
	return kept.String()
}
