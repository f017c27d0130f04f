package settings

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// HookProblemCode says what is wrong with a hook.
type HookProblemCode string

// The problems. Each is recorded in testdata/hook_flaws.jsonl.
const (
	BadMatcher      HookProblemCode = "bad-matcher"
	UnsetVariable   HookProblemCode = "unset-variable"   // it expects the call in a variable, not on standard input
	IgnoredDecision HookProblemCode = "ignored-decision" // it prints a decision in a form that Claude Code ignores
	AsyncObserver   HookProblemCode = "async-observer"   // is no guard, and is not reported
	AsyncGuard      HookProblemCode = "async-guard"
	WrongExitCode   HookProblemCode = "wrong-exit-code" // it means to block, and never exits with 2
)

// HookProblem is a reason why a well-formed hook does not do what it says.
type HookProblem struct {
	Code HookProblemCode
	// Value is the offending matcher or variable, if there is one.
	Value string
	// Message says what happens and how to fix it.
	Message string
	// Dead is set where the hook is sure never to stop a call. A problem may also affect only a part of a hook.
	Dead bool
}

// HookCode is the repository's code that a hook runs.
type HookCode struct {
	Scripts []*model.File
	// Incomplete is set if the hook also runs code of the repository that could not be read.
	Incomplete bool
}

// toolEvents are the events whose matcher is compared with a tool's name.
var toolEvents = []string{"PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied"}

// FindProblem returns the hook's worst problem, or nil.
func (h Hook) FindProblem(release *catalog.Release, code HookCode) *HookProblem {
	if !slices.Contains(toolEvents, h.Event) {
		return nil
	}
	matcherFlaw := findMatcherProblem(release, h.Matcher)
	if matcherFlaw != nil && matcherFlaw.Dead || h.Config.Get("command") == nil {
		return matcherFlaw
	}
	if hookProblem := newHookProgram(h, code).findProblem(); hookProblem != nil {
		return hookProblem
	}
	return matcherFlaw
}

var (
	// inputVariable matches the variables that tutorials invent for a hook's input, in shell, JavaScript or Python.
	inputVariable = lazy.Regexp(`(?:\$\{?|\benv\.|\b(?:environ|getenv|env)(?:\.get)?[(\[]["'])` +
		`((?:CLAUDE_)?TOOL_(?:INPUT|NAME|OUTPUT|RESPONSE|RESULT|ARGS)\w*|CLAUDE_FILE_PATHS?\b)`)
	readsStandardInput = lazy.Regexp(
		`(?m)(?i:stdin)|\bcat\s*(?:-\s*)?(?:$|[)|>\x60])|\(0\b|(?:^|[(;&\x60])\s*(?:jq|read)\b[^<\n]*$`)
	// mayExitWithTwo matches any exit code but a plain 0 or 1.
	mayExitWithTwo = lazy.Regexp(`(?i)exit(?:code)?[ \t]*[(=][ \t]*(?:[^01)\s]|[01][ \t]*[^)\s;])` +
		`|\bexit +["$2-9]|\breturn +[$2]|\bdie\b`)
	exitsWithTwo = lazy.Regexp(`(?i)exit(?:code)?[ \t]*[(= ][ \t]*2\b|\breturn +2\b`)
	printsAnswer = lazy.Regexp(`(?i)permissionDecision|\bdecision\b|\bcontinue\\?["']\s*:`)
	// The older form, {"decision": "block"}, still works at the top level.
	printsBlock  = lazy.Regexp(`\bdecision\W{1,8}block\b|\bcontinue\W{1,8}(?i:false)`)
	printsDeny   = lazy.Regexp(`(?:\bdecision|permissionDecision)\W{1,8}(?:deny|ask)\b`)
	meansToBlock = lazy.Regexp(`(?i)\bexit\W{0,2}1\b|block|den(?:y|ied)|not allowed|forbid|guard|validat|차단|禁止`)
)

// plainCommands cannot decide anything by themselves, so a guard made of them alone has no hidden logic.
var plainCommands = []string{
	"[", "basename", "cat", "cd", "cut", "date", "dirname", "echo", "egrep", "exit", "export", "false", "grep", "head",
	"jq", "local", "mkdir", "printf", "read", "return", "sed", "set", "tail", "tee", "test", "tr", "true", "wc",
}

// hookProgram is a command hook together with the text of all that it runs.
type hookProgram struct {
	hook Hook
	code HookCode
	text string
}

func newHookProgram(hook Hook, code HookCode) hookProgram {
	texts := []string{hook.Line()}
	for _, script := range code.Scripts {
		texts = append(texts, script.Text)
	}
	return hookProgram{hook: hook, code: code, text: strings.Join(texts, "\n")}
}

func (p hookProgram) findProblem() *HookProblem {
	if name := p.findUnsetVariable(); name != "" {
		return &HookProblem{
			Code:  UnsetVariable,
			Value: name,
			Message: fmt.Sprintf("Claude Code never sets %s, so this hook does not see the call. "+
				"Read the JSON on standard input, for example with `jq`.", display.Quote("$"+name)),
			Dead: p.isFullyAnalysed(),
		}
	}
	if p.hook.Event != "PreToolUse" {
		return nil
	}
	if p.hook.Config.Get("async").IsBool(true) {
		if !mayExitWithTwo().MatchString(p.text) && !printsDeny().MatchString(p.text) {
			return nil
		}
		// Neither a forwarded exit status nor a runner that selects its script at run time shows an intent to block.
		if p.code.Incomplete || !exitsWithTwo().MatchString(p.text) && !printsDeny().MatchString(p.text) {
			return &HookProblem{Code: AsyncObserver, Dead: true}
		}
		const message = "An `async` hook runs in the background, so it never blocks a call. If it only observes, " +
			"keep `async`. If it is meant as a guard, remove `async`: every matching call then waits for it."
		return &HookProblem{Code: AsyncGuard, Message: message, Dead: true}
	}
	return p.findDecisionProblem()
}

// findDecisionProblem finds a guard that has no way of saying no.
func (p hookProgram) findDecisionProblem() *HookProblem {
	isWrapped := strings.Contains(p.text, "hookSpecificOutput") && strings.Contains(p.text, "hookEventName")
	if isWrapped || !p.isFullyAnalysed() || mayExitWithTwo().MatchString(p.text) {
		return nil
	}
	if printsDeny().MatchString(p.text) && !printsBlock().MatchString(p.text) {
		const message = "Claude Code ignores the decision that this guard prints, so it never blocks a call. Print " +
			"`{\"hookSpecificOutput\": {\"hookEventName\": \"PreToolUse\", \"permissionDecision\": \"deny\"}}`, " +
			"or exit with 2."
		return &HookProblem{Code: IgnoredDecision, Message: message, Dead: true}
	}
	if !printsAnswer().MatchString(p.text) && meansToBlock().MatchString(p.text) {
		const message = "This guard can never block a call: only exit code 2 or a JSON decision does, " +
			"and it has neither. Use `exit 2`."
		return &HookProblem{Code: WrongExitCode, Message: message, Dead: true}
	}
	return nil
}

// findUnsetVariable returns a variable from which the hook expects its input, unless it also reads the real input.
func (p hookProgram) findUnsetVariable() string {
	if !strings.Contains(p.text, "TOOL_") && !strings.Contains(p.text, "CLAUDE_FILE_PATH") {
		return ""
	}
	if p.code.Incomplete || readsStandardInput().MatchString(p.text) {
		return ""
	}
	const mostToTry = 20
	for _, match := range inputVariable().FindAllStringSubmatch(p.text, mostToTry) {
		if name := match[1]; !strings.Contains(p.text, name+"=") {
			return name
		}
	}
	return ""
}

// isFullyAnalysed reports whether the hook runs nothing but its own scripts and plain commands.
func (p hookProgram) isFullyAnalysed() bool {
	if p.code.Incomplete {
		return false
	}
	ownScripts := xslices.ToSetBy(p.code.Scripts, func(script *model.File) string { return path.Base(script.Path) })
	isOwn := func(word string) bool { return ownScripts[path.Base(word)] }
	calls := p.hook.Calls()
	for _, script := range p.code.Scripts {
		if shell.IsScript(script) {
			calls = append(calls, shell.ListCommands(script.Text)...)
		}
	}
	return !slices.ContainsFunc(calls, func(words []string) bool {
		return !slices.Contains(plainCommands, words[0]) && !slices.ContainsFunc(words, isOwn)
	})
}
