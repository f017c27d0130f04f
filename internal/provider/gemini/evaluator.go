package gemini

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
)

// The approval modes. With headlessPrefix, a mode is that of a run without a user.
const (
	defaultMode    = "default"
	autoEditMode   = "auto_edit"
	yoloMode       = "yolo"
	planMode       = "plan"
	headlessPrefix = "headless-"
)

const (
	readOnlyTools = "Read Glob Grep WebSearch TodoWrite Agent"
	// buildFiles lists the patterns of the file names that are never written without approval.
	buildFiles = `BUILD WORKSPACE .bazelrc .blazerc *.bzl *.bazel *.bzlmod Makefile makefile GNUmakefile *.mk
		CMakeLists.txt *.cmake package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lockb setup.py setup.cfg
		pyproject.toml go.mod go.sum Cargo.toml Cargo.lock pom.xml build.gradle build.gradle.kts settings.gradle
		settings.gradle.kts Dockerfile Dockerfile.* Containerfile Containerfile.*`
	// blockedNames lists the patterns of the path elements that the file tools refuse, apart from envTemplates.
	blockedNames = ".git .env .env.* node_modules gha-creds-*.json"
	envTemplates = ".env.example .env.sample .env.template .env.dist"
)

// evaluator implements base.Evaluator.
type evaluator struct {
	// Rules is in order of decreasing priority.
	Rules      []rule `json:"rules,omitempty"`
	Mode       string `json:"mode"`
	IsHeadless bool   `json:"isHeadless,omitzero"`
	// Directories holds the additional directories of the workspace, and IgnoredPaths the lines of .geminiignore.
	Directories  []string    `json:"directories,omitempty"`
	IgnoredPaths []base.Rule `json:"ignoredPaths,omitempty"`

	// registeredTools holds the tools before any rule or mode removes them.
	registeredTools []base.Tool
	modeSpan        model.Span
	// yoloRestriction is the setting that disables the mode yolo.
	yoloRestriction model.Span
}

func getEvaluator(access base.Access) *evaluator {
	decider, _ := access.Evaluator.(*evaluator)
	return decider
}

// newAccess returns the access that a copy of e has in mode.
func (e *evaluator) newAccess(mode string) base.Access {
	decider := *e
	decider.Mode, decider.IsHeadless = strings.CutPrefix(mode, headlessPrefix)
	access := base.Access{Evaluator: &decider, IgnoresSkillRules: true}
	access.Mode = base.Mode{Name: decider.Mode, Span: e.modeSpan}
	switch decider.Mode {
	case planMode:
		access.Mode.Rank = -1
	case autoEditMode:
		access.Mode.Rank, access.Mode.Effect = 1, model.EffectOrdinary
	case yoloMode:
		access.Mode.Rank, access.Mode.Effect = 2, model.EffectBypassesPrompts
		if !e.yoloRestriction.IsZero() {
			access.Refusal, access.RefusalSpan = "`security.disableYoloMode` is set", e.yoloRestriction
		}
	}
	access.Tools = slices.DeleteFunc(slices.Clone(e.registeredTools), func(tool base.Tool) bool {
		return !decider.isOffered(tool.Name)
	})
	for _, each := range e.Rules {
		access.Rules = append(access.Rules, each.describe())
	}
	access.Rules = append(access.Rules, e.IgnoredPaths...)
	return access
}

func applyMode(access base.Access, mode string) base.Access {
	changed := getEvaluator(access).newAccess(mode)
	changed.CallHooks = access.CallHooks
	if access.Refusal != "" {
		changed.Refusal, changed.RefusalSpan = access.Refusal, access.RefusalSpan
	}
	return changed
}

// isOffered reports whether the rules and the mode leave some call of tool possible.
func (e *evaluator) isOffered(tool string) bool {
	for _, each := range e.Rules {
		isForWholeTool := model.MatchGlob(each.Tool, tool)
		switch {
		case !e.isActive(each) || !isForWholeTool && !model.MatchGlob(tool, each.Tool):
		case each.Decision != model.DecisionDeny:
			return true
		case isForWholeTool && !each.isConditional():
			return false
		}
	}
	mayBeOffered := isWriteTool(tool) || strings.HasPrefix(tool, model.MCPPrefix) && strings.HasSuffix(tool, "*")
	return e.decideByMode(tool).Decision != model.DecisionDeny || e.Mode == planMode && mayBeOffered
}

func isWriteTool(tool string) bool { return tool == "Write" || tool == "Edit" }

func (e *evaluator) isActive(each rule) bool {
	isInMode := len(each.Modes) == 0 || slices.Contains(each.Modes, strings.Replace(e.Mode, "_e", "E", 1))
	return isInMode && (!each.SkipsPlanMode || e.Mode != planMode) &&
		(each.IsInteractive == nil || *each.IsInteractive != e.IsHeadless)
}

func newAnswer(decision model.Decision, reason string) model.Answer {
	return model.Answer{Decision: decision, Certain: true, Reason: reason}
}

// Decide implements base.Evaluator.
func (e *evaluator) Decide(call model.Call) model.Answer {
	var answer model.Answer
	switch {
	case !e.isOffered(call.Tool):
		answer = e.evaluate(call)
		answer.Decision = model.DecisionAbsent
	case call.Tool == "Bash":
		answer = e.decideScript(call.Argument)
	case call.Tool == "Read" || isWriteTool(call.Tool):
		answer = e.decideFile(call)
	case strings.HasPrefix(call.Tool, model.MCPPrefix):
		answer = e.decideServerTool(call)
	default:
		answer = e.evaluate(call)
	}
	if answer.Decision == model.DecisionAsk && e.IsHeadless {
		answer.Decision = model.DecisionDeny
		answer.Reason += ", and a headless run cannot ask"
	}
	return answer
}

func (e *evaluator) evaluate(call model.Call) model.Answer {
	answer, _ := e.findRule(call)
	return answer
}

// decideServerTool models the second check that precedes a prompt for an MCP tool. No prompt appears if the rules that
// name no server allow or deny the call, or if the server is trusted.
func (e *evaluator) decideServerTool(call model.Call) model.Answer {
	answer := e.evaluate(call)
	if answer.Decision != model.DecisionAsk || e.IsHeadless || e.Mode == planMode && answer.Rule == "" {
		return answer
	}
	general := *e
	general.Rules = slices.DeleteFunc(slices.Clone(e.Rules), func(each rule) bool { return each.NamesServer })
	if second := general.evaluate(call); second.Decision != model.DecisionAsk {
		return second
	}
	for _, each := range e.Rules {
		if each.NamesServer && each.Priority == trustPriority && each.Decision == model.DecisionAllow &&
			model.MatchGlob(each.Tool, call.Tool) {
			answer = newAnswer(model.DecisionAllow, "its server is trusted")
			answer.Rule, answer.Span = each.Text, each.span
		}
	}
	return answer
}

// findRule returns the answer of the first matching rule together with that rule, or else the answer of the mode.
func (e *evaluator) findRule(call model.Call) (model.Answer, rule) {
	isCertain := true
	for _, each := range e.Rules {
		if !e.isActive(each) || !model.MatchGlob(each.Tool, call.Tool) {
			continue
		}
		matches, isKnown := each.match(call)
		isCertain = isCertain && isKnown
		if matches {
			reason := "the " + string(each.Decision) + " rule " + display.Quote(each.Text) + " has the highest priority"
			return model.Answer{
				Decision: each.Decision,
				Certain:  isCertain,
				Reason:   reason,
				Rule:     each.Text,
				Span:     each.span,
			}, each
		}
	}
	answer := e.decideByMode(call.Tool)
	answer.Certain = answer.Certain && isCertain
	return answer, rule{}
}

func (e *evaluator) decideByMode(tool string) model.Answer {
	var answer model.Answer
	switch {
	case shell.ContainsWord(readOnlyTools, tool):
		return newAnswer(model.DecisionAllow, "the tool needs no approval")
	case e.Mode == yoloMode || e.Mode == autoEditMode && (isWriteTool(tool) || tool == "WebFetch"):
		answer = newAnswer(model.DecisionAllow, "the mode "+display.Quote(e.Mode)+" allows it")
	case e.Mode == planMode && tool != "Skill" && tool != "WebFetch" && !base.MayBeReadOnlyTool(tool):
		answer = newAnswer(model.DecisionDeny, "the mode `plan` denies it")
		answer.Certain = !strings.HasPrefix(
			tool,
			model.MCPPrefix,
		) // it asks about a tool that declares itself read-only
	case e.IsHeadless:
		return newAnswer(model.DecisionDeny, "no rule allows it, and a headless run cannot ask")
	default:
		return newAnswer(model.DecisionAsk, "no rule allows it")
	}
	answer.Span = e.modeSpan
	return answer
}

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		return model.MatchGlob(pattern, name)
	})
}

func isBlockedName(name string) bool {
	name = strings.ToLower(name)
	return matchesAny(blockedNames, name) && !matchesAny(envTemplates, name)
}

func (e *evaluator) decideFile(call model.Call) model.Answer {
	filePath := path.Clean(call.Argument)
	isIncluded := slices.ContainsFunc(e.Directories, func(directory string) bool {
		return strings.HasPrefix(filePath, strings.TrimSuffix(path.Clean(directory), "/")+"/")
	})
	switch {
	case base.IsOutside(filePath) && !isIncluded:
		return newAnswer(model.DecisionDeny, "the path is outside the workspace")
	case slices.ContainsFunc(strings.Split(filePath, "/"), isBlockedName):
		return newAnswer(model.DecisionDeny, "the file tools refuse `.env` files, `.git` and `node_modules`")
	case e.Mode == planMode && isWriteTool(call.Tool):
		answer := newAnswer(model.DecisionDeny, "the mode `plan` writes only plans")
		answer.Span = e.modeSpan
		return answer
	}
	answer := e.evaluate(call)
	if call.Tool == "Read" {
		if ignored := e.findIgnoredPath(filePath); ignored.Decision == model.DecisionDeny {
			return ignored.NewAnswer("`.geminiignore` lists it")
		}
	}
	switch {
	case answer.Decision != model.DecisionAllow:
	case call.Tool == "Read":
		answer.Certain = false
		answer.Reason += ", unless git ignores the file"
	case matchesAny(buildFiles, path.Base(filePath)):
		return newAnswer(model.DecisionAsk, "writing a build file always needs approval")
	}
	return answer
}

// findIgnoredPath returns the last line of .geminiignore that matches filePath.
func (e *evaluator) findIgnoredPath(filePath string) base.Rule {
	for _, each := range slices.Backward(e.IgnoredPaths) {
		glob := toGlob(each.Text)
		if base.MatchPath(glob, filePath) || base.MatchPath(glob+"/**", filePath) {
			return each
		}
	}
	return base.Rule{}
}

// toGlob converts a line of an ignore file to a glob from the root.
func toGlob(line string) string {
	glob := strings.TrimSuffix(strings.TrimPrefix(line, "!"), "/")
	if !strings.Contains(glob, "/") {
		return "**/" + glob
	}
	return strings.TrimPrefix(glob, "/")
}

// addRules inserts rules by their priority.
func (e *evaluator) addRules(rules ...rule) {
	e.Rules = slices.Concat(e.Rules, rules)
	slices.SortStableFunc(e.Rules, func(a, b rule) int { return cmp.Compare(b.Priority, a.Priority) })
}
