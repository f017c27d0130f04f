package settings

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/provider/claude/catalog"
)

// findMatcherProblem checks the matcher of a tool event. Claude Code reads a matcher made of names, bars and commas as a
// list of exact names, and any other as a JavaScript regular expression that may match any part of a tool's name.
func findMatcherProblem(release *catalog.Release, matcher string) *HookProblem {
	switch {
	case matcher == "" || matcher == "*":
		return nil
	case !strings.ContainsFunc(matcher, func(r rune) bool { return !isNamePart(r) && !strings.ContainsRune("|, ", r) }):
		return findListProblem(release, matcher)
	}
	return findPatternProblem(release, matcher)
}

func isNamePart(r rune) bool {
	return r == '_' || r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

func newMatcherProblem(value, problem string, dead bool) *HookProblem {
	consequence := "That part of the matcher never fires"
	if dead {
		consequence = "This hook never fires"
	}
	return &HookProblem{Code: BadMatcher, Value: value, Message: consequence + ": " + problem, Dead: dead}
}

func findListProblem(release *catalog.Release, matcher string) *HookProblem {
	var firstName, firstProblem string
	fires := false
	for name := range strings.FieldsFuncSeq(matcher, func(r rune) bool { return r == '|' || r == ',' }) {
		name = strings.TrimSpace(name)
		problem := describeNameProblem(release, name)
		if problem == "" {
			fires = true
		} else if firstProblem == "" {
			firstName = name
			firstProblem = problem
		}
	}
	if firstProblem == "" {
		return nil
	}
	// A hook that is shared with other tools lists their names beside Claude Code's, which does no harm.
	kind, instead := release.Classify(firstName)
	isSlip := kind == catalog.MCPName || kind == catalog.NearMiss && !strings.Contains(matcher, instead)
	if fires && !isSlip {
		return nil
	}
	return newMatcherProblem(firstName, firstProblem, !fires)
}

// describeNameProblem says why no tool has that name. It returns "" if one may.
func describeNameProblem(release *catalog.Release, name string) string {
	quoted := display.Quote(name)
	switch kind, instead := release.Classify(name); {
	case kind == catalog.MCPName && !strings.Contains(strings.TrimPrefix(name, "mcp__"), "__"):
		return fmt.Sprintf("%s names a server, not a tool. Write %s.", quoted, display.Quote(name+"__.*"))
	case kind == catalog.Known || kind == catalog.MCPName || kind == catalog.Newer:
		return ""
	case instead != "":
		return fmt.Sprintf("%s is not a tool's exact name. Write `%s`.", quoted, instead)
	}
	return quoted + " is not a tool. Write tools' names with `|` between them."
}

func findPatternProblem(release *catalog.Release, matcher string) *HookProblem {
	pattern, err := regexp.Compile(matcher)
	if strings.Contains(matcher, "(?i)") || isInvalidInJavaScript(err) {
		problem := display.Quote(
			matcher,
		) + " is not a valid regular expression in JavaScript. Write tools' names alone."
		return newMatcherProblem(matcher, problem, true)
	}
	if err != nil {
		return nil // JavaScript has more syntax than Go, such as lookahead
	}
	fires := strings.Contains(matcher, "mcp") ||
		slices.ContainsFunc(release.Tools, func(tool catalog.Tool) bool { return pattern.MatchString(tool.Name) })
	for word := range strings.FieldsFuncSeq(matcher, func(r rune) bool { return !isNamePart(r) }) {
		kind, tool := release.Classify(word)
		switch {
		case kind == catalog.Known && pattern.MatchString(word):
			fires = true
		case kind == catalog.Known && (strings.ContainsAny(matcher, `:="' `) || strings.Contains(matcher, word+"(") ||
			strings.Contains(matcher, word+`\(`)):
			problem := fmt.Sprintf("a matcher is compared with the tool's name alone, so %s does not match `%s`. "+
				"Write `%[2]s`, and test the call in the hook or with `if`.", display.Quote(matcher), tool)
			return newMatcherProblem(matcher, problem, !fires)
		case kind == catalog.NearMiss && !fires && strings.EqualFold(word, tool):
			return newMatcherProblem(word, describeNameProblem(release, word), true)
		}
	}
	return nil
}

func isInvalidInJavaScript(err error) bool {
	syntaxErr, ok := errors.AsType[*syntax.Error](err)
	invalidInBoth := []syntax.ErrorCode{
		syntax.ErrMissingRepeatArgument, syntax.ErrInvalidRepeatOp, syntax.ErrMissingParen, syntax.ErrUnexpectedParen,
	}
	return ok && slices.Contains(invalidInBoth, syntaxErr.Code)
}
