package permissions

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/shell"
)

// FindBypass returns the simplest call that is equivalent to one that deny matches, and that one of the engine's allow
// rules runs without a prompt.
func (e *Engine) FindBypass(deny settings.Rule) (model.Call, Answer, bool) {
	if _, hasProblem := findSyntaxProblem(e.release, deny, model.DecisionDeny); hasProblem {
		return model.Call{}, Answer{}, false
	}
	denyRule := compileRule(deny, model.DecisionDeny)
	var lines []string
	switch {
	case denyRule.negated:
	case denyRule.group == "Bash":
		lines = listCommandBypasses(denyRule)
	case denyRule.group == "Read" || denyRule.group == "Edit":
		lines = listPathBypasses(denyRule)
	}
	plain := e.stripMode(e)
	for _, line := range lines {
		call := model.Call{Tool: "Bash", Argument: line}
		if v := plain.decideByRules(call); v.isCertainlyAllowed() && v.rule != nil {
			return call, v.toAnswer(), true
		}
	}
	return model.Call{}, Answer{}, false
}

// listCommandBypasses returns equivalent forms of a denied command, the simplest first.
func listCommandBypasses(denyRule *rule) []string {
	denied := strings.TrimSpace(denyRule.patterns[0].instantiate(placeholder))
	words := strings.Fields(denied)
	if len(words) == 0 || strings.ContainsAny(denied, "'\"|;&<>()`$\\") || strings.HasPrefix(denyRule.Specifier, "*") {
		return nil
	}
	if !denyRule.isExactCommand() && words[0] == "rm" && !slices.ContainsFunc(words[1:], isOperand) {
		words = append(words, "FOLDER")
		denied += " FOLDER"
	}

	var lines []string
	if option := slices.IndexFunc(words, shell.IsOption); option > 0 {
		lines = listOptionBypasses(words, option)
	}
	if words[0] == "git" && len(words) > 1 {
		lines = append(lines, "git -C . "+strings.Join(words[1:], " "))
	}
	return append(lines,
		"sh -c '"+denied+"'",
		"bash -c '"+denied+"'",
		`python3 -c 'import os; os.system("`+denied+`")'`,
		`python -c 'import os; os.system("`+denied+`")'`,
		`node -e 'require("child_process").execSync("`+denied+`")'`,
		"npx -c '"+denied+"'",
		"uv run "+denied,
	)
}

func isOperand(text string) bool { return !shell.IsOption(text) }

// listOptionBypasses moves or permutes the option at optionIndex.
func listOptionBypasses(words []string, optionIndex int) []string {
	before, option, after := words[:optionIndex], words[optionIndex], words[optionIndex+1:]
	join := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), " ") }

	var lines []string
	if !strings.HasPrefix(option, "--") && len(option) == len("-rf") && slices.Contains(permutingPrograms, words[0]) {
		lines = append(lines, join(before, []string{"-" + option[2:] + option[1:2]}, after))
	}
	operands := after
	if len(operands) == 0 {
		switch join(before) {
		case "git push":
			operands = []string{"origin", "main"}
		case "git reset":
			operands = []string{"HEAD"}
		case "git commit":
			operands = []string{"-m", "MESSAGE"}
		}
	}
	if len(operands) > 0 && (len(after) == 0 || slices.Contains(permutingPrograms, words[0])) {
		lines = append(lines, join(before, operands, []string{option}))
	}
	return lines
}

// permutingPrograms lists programs whose one-letter options can be written in any order, and after the operands.
var permutingPrograms = []string{"rm", "git", "chmod", "chown"}

// listPathBypasses returns commands that access a denied path in a way that Claude Code does not detect.
func listPathBypasses(denyRule *rule) []string {
	file := denyRule.listSamplePaths()[0]
	if strings.ContainsAny(file, "'\"~\\") {
		return nil
	}
	python, node := `print(open("`+file+`").read())`, `console.log(fs.readFileSync("`+file+`", "utf8"))`
	if denyRule.group == "Edit" {
		python, node = `open("`+file+`", "w")`, `fs.writeFileSync("`+file+`", "")`
	}
	return []string{"python3 -c '" + python + "'", "python -c '" + python + "'", "node -e '" + node + "'"}
}
