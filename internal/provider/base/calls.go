package base

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// ParseScript is shell.ParseScript, but also lists the cat of $(cat <<'EOF' ...), which only Claude Code ignores.
func ParseScript(line string) (shell.Script, error) {
	script, err := shell.ParseScript(line)
	if script.Features.Has(shell.LiteralSubstitution) {
		cat := shell.SimpleCommand{Words: []shell.Word{{Raw: "cat", Value: "cat"}}, Redirections: " <<'EOF'"}
		script.Commands = append(script.Commands, cat)
	}
	return script, err
}

// DecideScript returns the combined answers of decideCommand for the simple commands of a command line.
func DecideScript(line string, decideCommand func(command shell.SimpleCommand) model.Answer) model.Answer {
	script, err := ParseScript(line)
	if err != nil || len(script.Commands) == 0 {
		answer := decideCommand(shell.SimpleCommand{Words: []shell.Word{{Raw: line, Value: line, IsDynamic: true}}})
		answer.Certain = false
		return answer
	}
	answers := xslices.Map(script.Commands, decideCommand)
	return CombineAnswers(answers...)
}

// CombineAnswers returns the most restrictive of answers, which must not be empty. Among equals it prefers one with a
// rule. An allow is certain only if all answers are.
func CombineAnswers(answers ...model.Answer) model.Answer {
	combined := slices.MinFunc(answers, func(a, b model.Answer) int {
		return cmp.Or(rankAnswer(a)-rankAnswer(b), model.CompareTrueFirst(a.Rule != "", b.Rule != ""))
	})
	if combined.Decision == model.DecisionAllow {
		combined.Certain = !slices.ContainsFunc(answers, func(answer model.Answer) bool { return !answer.Certain })
	}
	return combined
}

// CombineInOrder combines the answers of two consecutive permission checks. A prompt in the first precedes a denial in
// the second.
func CombineInOrder(first []model.Answer, second model.Answer) model.Answer {
	if len(first) > 0 && CombineAnswers(first...).Decision != model.DecisionAllow {
		return CombineAnswers(first...)
	}
	return CombineAnswers(append([]model.Answer{second}, first...)...)
}

// HasWordPrefix reports whether line is prefix, or starts with prefix and a space.
func HasWordPrefix(line, prefix string) bool { return strings.HasPrefix(line+" ", prefix+" ") }

// IsOutside reports whether a call's path is outside the working directory.
func IsOutside(filePath string) bool { return !IsLocalPath(filePath) }

// MatchPath reports whether a call's path matches a glob, in which ** matches any number of directories.
func MatchPath(glob, filePath string) bool {
	matches, _ := doublestar.Match(path.Clean(glob), path.Clean(filePath)) // an invalid glob matches nothing
	return matches
}

// IsReadOnlyCommand reports whether command starts with one of the comma-separated prefixes, and has no argument
// that makes such a program write a file or run another program.
func IsReadOnlyCommand(command shell.SimpleCommand, prefixes string) bool {
	unsafeOptions := "--output --pre --ext-diff --compress-program"
	switch command.Program() {
	case "find":
		unsafeOptions = "-delete -exec -ok -fprint -fls"
	case "sed":
		unsafeOptions = "-i --in-place -f"
	case "sort", "tree":
		unsafeOptions += " -o"
	case "date":
		unsafeOptions = "-s --set"
	case "git":
		if HasWordPrefix(command.UnquotedText(), "git branch") {
			unsafeOptions = "-d -D -m -M -c -C -f --delete --move --copy --force"
		}
	}
	for option := range strings.FieldsSeq(unsafeOptions) {
		if slices.ContainsFunc(
			command.Words,
			func(word shell.Word) bool { return strings.HasPrefix(word.Value, option) },
		) {
			return false
		}
	}
	line := command.UnquotedText()
	return len(command.Assignments) == 0 && slices.ContainsFunc(strings.Split(prefixes, ","), func(prefix string) bool {
		return HasWordPrefix(line, strings.TrimSpace(prefix))
	})
}

// MayBeReadOnlyTool reports whether the name of an MCP tool suggests that it declares readOnlyHint.
func MayBeReadOnlyTool(name string) bool { return getReadOnlyToolExpression().MatchString(name) }

var getReadOnlyToolExpression = lazy.Regexp(`^mcp__.+__(get|read|list|search|view)`)

// NewAnswer returns the certain answer that rule is responsible for.
func (r Rule) NewAnswer(reason string) model.Answer {
	return model.Answer{Decision: r.Decision, Certain: true, Reason: reason, Span: r.Span, Rule: r.Text}
}

// ParseHost returns the host of a URL or of a pattern for URLs, in which the scheme is optional.
func ParseHost(address string) string {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		address = address[:end]
	}
	host, _, _ := strings.Cut(address[strings.LastIndex(address, "@")+1:], ":")
	return strings.ToLower(host)
}
