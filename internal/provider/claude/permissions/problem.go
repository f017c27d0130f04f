package permissions

import (
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/shell"
)

// ProblemCode identifies why a rule does not have its apparent effect.
type ProblemCode string

// The problem codes.
const (
	Malformed        ProblemCode = "malformed"         // its parentheses are empty or do not close
	UnknownTool      ProblemCode = "unknown-tool"      // as in bash(rm:*)
	ToolWildcard     ProblemCode = "tool-wildcard"     // an allow rule such as *
	IgnoredSpecifier ProblemCode = "ignored-specifier" // as in Write(docs/**) or mcp__db__query(x)
	ParameterName    ProblemCode = "parameter-name"    // as in Bash(command:rm *)
	MisplacedColon   ProblemCode = "misplaced-colon"   // as in Bash(git push:--force)
	LiteralStar      ProblemCode = "literal-star"      // as in Bash(npm:*, make:*)
	NotADomain       ProblemCode = "not-a-domain"      // as in WebFetch(https://example.com)
	UnmatchablePath  ProblemCode = "unmatchable-path"  // as in Read(../x) or Read(*.{pem,key})
	SingleSlash      ProblemCode = "single-slash"      // as in Read(/etc/**)
	OnlyRiskyForms   ProblemCode = "only-risky-forms"  // an allow rule such as Bash(git log:*)
)

// Problem is a reason why a rule does not have its apparent effect.
type Problem struct {
	Code   ProblemCode
	Reason string // a clause that can follow "because"
	Fix    string // the rule to write instead, or ""
	// isInert means that the rule certainly has no effect, so that adding or removing it changes nothing.
	isInert bool
}

// FindProblem returns the problem, if any, of parsedRule in the allow, ask or deny list.
func FindProblem(release *catalog.Release, parsedRule settings.Rule, list model.Decision) (Problem, bool) {
	if problem, found := findSyntaxProblem(release, parsedRule, list); found {
		return problem, true
	}
	if list != model.DecisionAllow || parsedRule.Tool != "Bash" || parsedRule.Specifier == "" {
		return Problem{}, false
	}
	r := compileRule(parsedRule, model.DecisionAllow)
	plain := model.Call{Tool: "Bash", Argument: r.patterns[0].instantiate(placeholder)}
	if len(r.patterns) == 1 || !New(Config{Release: release}).decideByRules(plain).isCertainlyAllowed() {
		return Problem{}, false
	}
	worst := AssessRule(release, parsedRule)
	if worst.Effect.Risk() != model.RiskHigh || worst.Example == (model.Call{}) {
		return Problem{}, false
	}
	reason := fmt.Sprintf("%s needs no rule, so this one only adds forms such as %s",
		display.Quote(plain.Argument), display.Quote(worst.Example.Argument))
	return Problem{Code: OnlyRiskyForms, Reason: reason}, true
}

func findSyntaxProblem(release *catalog.Release, parsedRule settings.Rule, list model.Decision) (Problem, bool) {
	problem := checkToolName(release, parsedRule, list)
	if problem.Code == "" && parsedRule.Specifier != "" {
		problem = checkSpecifier(parsedRule, list)
	}
	return problem, problem.Code != ""
}

func newInertProblem(code ProblemCode, reason, fix string) Problem {
	return Problem{Code: code, Reason: reason, Fix: fix, isInert: true}
}

func formatRule(tool, specifier string) string {
	return model.Call{Tool: tool, Argument: specifier}.String()
}

func checkToolName(release *catalog.Release, parsedRule settings.Rule, list model.Decision) Problem {
	name := parsedRule.Name
	switch {
	case parsedRule.HasEmptyParentheses():
		return newInertProblem(Malformed, "its parentheses are empty", name)
	case strings.ContainsAny(name, "()"):
		return newInertProblem(Malformed, "it does not end with a closing parenthesis", "")
	case strings.Contains(name, "*"):
		server, _, hasTool := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
		if list == model.DecisionAllow && (!catalog.IsMCP(name) || !hasTool || strings.Contains(server, "*")) {
			return newInertProblem(
				ToolWildcard,
				"an allow rule takes a wildcard in a tool's name only after `mcp__SERVER__`",
				"",
			)
		}
		return Problem{}
	}
	kind, replacement := release.Classify(name)
	if kind == catalog.Known || kind == catalog.MCPName || kind == catalog.Newer {
		return Problem{}
	}
	problem := newInertProblem(UnknownTool, "there is no tool named "+display.Quote(name), "")
	if strings.EqualFold(name, replacement) {
		problem.Reason = "the names of tools are case-sensitive"
	}
	if replacement != "" && (kind != catalog.Invented || parsedRule.Specifier != "") {
		problem.Fix = formatRule(replacement, parsedRule.Specifier)
	}
	return problem
}

func checkSpecifier(parsedRule settings.Rule, list model.Decision) Problem {
	parameter, value, hasColon := strings.Cut(parsedRule.Specifier, ":")
	switch {
	case catalog.IsMCP(parsedRule.Tool) || parsedRule.Tool == "WebSearch":
		if list != model.DecisionAllow && hasColon {
			return Problem{} // it may match a parameter of the call
		}
		return newInertProblem(IgnoredSpecifier, "a rule for this tool takes nothing in parentheses", "")
	case hasColon && parameter == mainParameters[getArgumentKind(parsedRule.Tool)] && value != "*":
		reason := fmt.Sprintf("Claude Code ignores a rule that starts with `%s:`", parameter)
		return newInertProblem(ParameterName, reason, removeParameterName(parsedRule, strings.TrimSpace(value)))
	}
	switch getArgumentKind(parsedRule.Tool) {
	case commandKind:
		return checkCommandSpecifier(parsedRule, list)
	case pathKind:
		return checkPathSpecifier(parsedRule)
	case hostKind:
		return checkHostSpecifier(parsedRule)
	}
	return Problem{}
}

// mainParameters lists the parameters that a rule cannot name, because its specifier is matched against them.
var mainParameters = map[argumentKind]string{commandKind: "command", pathKind: "file_path", hostKind: "url"}

func removeParameterName(parsedRule settings.Rule, value string) string {
	if getArgumentKind(parsedRule.Tool) == hostKind {
		return formatDomainRule(value)
	}
	return formatRule(getGoverningTool(parsedRule.Tool), value)
}

func checkCommandSpecifier(parsedRule settings.Rule, list model.Decision) Problem {
	prefix, isPrefix := strings.CutSuffix(parsedRule.Specifier, ":*")
	switch {
	case isPrefix && prefix == "":
		return newInertProblem(Malformed, "there is no command before `:*`", parsedRule.Name)
	case isPrefix && prefix == "*":
		return newInertProblem(LiteralStar, "a star before `:*` is no wildcard", parsedRule.Name)
	}

	start, rest, hasColon := strings.Cut(prefix, ":")
	if hasColon && isCommandName(start, list) && (strings.HasPrefix(rest, "*") || strings.HasPrefix(rest, "-")) {
		if strings.HasPrefix(rest, "*,") {
			return newInertProblem(LiteralStar, "a rule holds one command, and not a list", "")
		}
		fixed := start + " " + strings.ReplaceAll(rest, ":*", " *")
		if isPrefix {
			fixed += " *"
		}
		reason := "a colon is plain text, except in `:*` at the end of a rule"
		return newInertProblem(MisplacedColon, reason, formatRule(parsedRule.Name, fixed))
	}
	if isPrefix && strings.Contains(prefix, "*") && !strings.ContainsAny(prefix, `"'`) {
		fix := formatRule(parsedRule.Name, prefix+"*")
		return Problem{Code: LiteralStar, Reason: "a star before `:*` is no wildcard", Fix: fix}
	}
	return Problem{}
}

// isCommandName reports whether the text is a command that no colon can follow. `npm run test` is not one.
func isCommandName(text string, list model.Decision) bool {
	program, _, hasSubcommand := strings.Cut(text, " ")
	if !hasSubcommand {
		return isToolName(program)
	}
	return list != model.DecisionAllow &&
		slices.ContainsFunc(catalog.GetCommandTable().ByProgram[program], func(known shell.CommandEffect) bool {
			return known.Name == text && known.Extent != shell.UntilCommand && known.Extent != shell.UntilOperand
		})
}

// systemDirectories are top-level directories of a file system that are rare in a project's root.
var systemDirectories = []string{
	"etc", "home", "Users", "root", "usr", "srv", "opt", "proc", "sys", "mnt", "private", "Volumes", "System",
}

func checkPathSpecifier(parsedRule settings.Rule) Problem {
	specifier := parsedRule.Specifier
	governing := getGoverningTool(parsedRule.Tool)
	if governing != parsedRule.Tool {
		reason := fmt.Sprintf("Claude Code checks paths against `%s` rules only", governing)
		return newInertProblem(IgnoredSpecifier, reason, formatRule(governing, specifier))
	}
	if slices.Contains(strings.Split(specifier, "/"), "..") {
		return newInertProblem(UnmatchablePath, "a pattern with `..` matches no path", "")
	}
	if _, braced, ok := strings.Cut(specifier, "{"); ok && strings.Contains(braced, ",") {
		return Problem{Code: UnmatchablePath, Reason: "braces are plain text in a path rule, and do not list choices"}
	}
	if rest, ok := strings.CutPrefix(specifier, "$HOME/"); ok {
		reason := "variables are not expanded in a path rule"
		return Problem{Code: UnmatchablePath, Reason: reason, Fix: formatRule(parsedRule.Name, "~/"+rest)}
	}
	if rest, ok := strings.CutPrefix(specifier, "/"); ok {
		if directory, _, _ := strings.Cut(rest, "/"); slices.Contains(systemDirectories, directory) {
			reason := "one slash starts a path at the project's root, and an absolute path needs two"
			return Problem{Code: SingleSlash, Reason: reason, Fix: formatRule(parsedRule.Name, "/"+specifier)}
		}
	}
	return Problem{}
}

func checkHostSpecifier(parsedRule settings.Rule) Problem {
	host, isDomain := strings.CutPrefix(parsedRule.Specifier, "domain:")
	if isDomain && !strings.Contains(host, "/") || strings.HasPrefix(host, "prompt:") {
		return Problem{}
	}
	return newInertProblem(NotADomain, "a WebFetch rule takes `domain:` and a host name", formatDomainRule(host))
}

func formatDomainRule(address string) string {
	host := parseHost(address)
	if host == "" {
		return ""
	}
	return "WebFetch(domain:" + host + ")"
}
