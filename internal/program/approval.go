package program

import (
	"slices"
	"strings"

	"agentgate/internal/lazy"
)

// To approve a call, a hook prints one of these keys with one of these values.
var (
	decisionKey   = lazy.Regexp(`[dD]ecision|behavior|permission["']?\s*:`)
	approvalValue = lazy.Regexp(`(?i)\b(allow|approve)\b`)
)

// NeverApproves reports whether all code of the hook that runs line is in the repository, and none of it prints an
// approval.
func (c Code) NeverApproves(line string) bool {
	for _, file := range c.Files {
		if file.Source == nil || file.Part != "" {
			return false
		}
	}
	// A command line without scripts is a guard of its own, or starts a program that is installed elsewhere.
	isExternal := len(c.Files) == 0 && !strings.Contains(line, "exit") && !decisionKey().MatchString(line)
	if isExternal || len(c.Gaps)+len(c.Faults) > 0 {
		return false
	}
	matches := func(pattern *lazy.Pattern) bool {
		return c.AnalyzeText(pattern.String(), line, func() bool { return pattern.MatchString(line) }) ||
			slices.ContainsFunc(c.Files, func(file File) bool { return c.matchFile(pattern, file) })
	}
	return !matches(decisionKey()) || !matches(approvalValue())
}
