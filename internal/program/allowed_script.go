package program

import (
	"strings"

	"agentgate/internal/shell"
)

// NamesScript reports whether line, the command of a permission rule, runs a script by its path. A task such as
// `npm test` does not, nor does a test or a pattern for the project's own directories.
func NamesScript(line, configDirectory string) bool {
	if !strings.ContainsAny(line, "./") {
		return false
	}
	for _, words := range shell.ListCommands(line) {
		if words = shell.StripWrappers(words); len(words) == 0 {
			continue
		}
		script := words[0]
		name := shell.NormalizeProgram(script)
		if _, isInterpreter := shell.LookupInterpreter(
			name,
		); isInterpreter ||
			shell.ContainsWord("bun deno go source .", name) {
			operands := shell.ListOperands(words[1:])
			if len(operands) > 1 && operands[0] == "run" {
				operands = operands[1:]
			}
			if len(operands) == 0 || name == "go" && words[1] != "run" {
				continue
			}
			script = operands[0]
		}
		isAgentCode := strings.HasPrefix(script, "$") || strings.Contains(script, configDirectory+"/")
		isPath := strings.Contains(script, "/") || detectLanguageByName(script) != ""
		if isPath && (isAgentCode || !strings.Contains(script, "*") && !isAuxiliary(script)) {
			return true
		}
	}
	return false
}
