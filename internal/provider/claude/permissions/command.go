package permissions

import (
	"slices"
	"strings"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

func (c command) hasProgram() bool { return len(c.Words) > 0 }

func (c command) hasWord(test func(shell.Word) bool) bool { return slices.ContainsFunc(c.Words, test) }

// stripSafeVariables removes the leading assignments that an allow rule ignores.
func (c command) stripSafeVariables() command {
	for len(c.Assignments) > 0 {
		name, value, _ := strings.Cut(c.Assignments[0].Value, "=")
		if !slices.Contains(catalog.SafeVariables, name) || strings.ContainsAny(value, " $`") {
			break
		}
		c.Assignments = c.Assignments[1:]
	}
	return c
}

// setsNonstandardLocale reports whether a locale variable is assigned a value other than C or *.UTF-8. The strict
// checks inspect such values.
func (c command) setsNonstandardLocale() bool {
	return slices.ContainsFunc(c.Assignments, func(variable shell.Word) bool {
		name, value, _ := strings.Cut(variable.Value, "=")
		isLocale := name == "LANG" || strings.HasPrefix(name, "LC_")
		return isLocale && value != "C" && !strings.HasSuffix(value, ".UTF-8")
	})
}

// stripWrapper returns the command that one of the wrappers runs, such as `make` for `timeout 5 make`.
func (c command) stripWrapper(wrappers []string) (command, bool) {
	wrapper := c.Program()
	if !slices.Contains(wrappers, wrapper) {
		return c, false
	}
	rest := c.Words[1:]
	if wrapper == "command" && len(rest) > 0 && strings.EqualFold(rest[0].Value, "-v") {
		return c, false // this only resolves the name
	}
	for len(rest) > 0 && isWrapperArgument(rest[0].Value) {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return c, false
	}
	c.Words = rest
	return c, true
}

// isWrapperArgument reports whether a word is an option, a number, a duration or an assignment.
func isWrapperArgument(value string) bool {
	isNumber := value != "" && strings.Trim(strings.TrimRight(value, "smhd"), "0123456789.") == "" && value[0] <= '9'
	return strings.HasPrefix(value, "-") || isNumber || strings.Contains(value, "=")
}

// stripWrappers removes every wrapper that Claude Code strips before it matches an allow rule.
func (c command) stripWrappers() command {
	for {
		inner, wrapped := c.stripWrapper(catalog.Wrappers)
		if !wrapped {
			return c
		}
		c = inner
	}
}
