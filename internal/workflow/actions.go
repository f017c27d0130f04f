package workflow

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/shell"
)

// Agent decides a call of a job's agent with its provider's evaluator. argument is a command line for
// model.CapabilityShell, a URL for CapabilityNetwork, and a path for CapabilityWrite. The call is shown as an example.
type Agent func(capability model.Capability, argument string) (model.Call, model.Answer)

// An action is a harmful call that runs without a prompt.
type action struct {
	Part
	// isUnrestricted is set if the call certainly runs any code or reaches any host.
	isUnrestricted bool
	remedy         string
}

// projectCommands run code from the working directory.
const projectCommands = "npm test, npm run build, pnpm test, yarn test, bun test, make, make test, pytest, " +
	"uv run pytest, go test ./..., cargo test, cargo build, ./gradlew test, mvn test, dotnet test"

// try returns the action for a call that runs without a prompt, or nil. effect is a verb phrase.
func (agent Agent) try(capability model.Capability, argument, effect string, isUnrestricted bool) *action {
	call, answer := agent(capability, argument)
	if answer.Decision != model.DecisionAllow {
		return nil
	}
	found := &action{isUnrestricted: isUnrestricted && answer.Certain}
	found.Span = answer.Span
	found.Text = "can " + effect + ", as in " + display.Quote(call.String())
	found.remedy = "use a permission mode that allows only the calls that the task needs"
	if answer.Rule != "" {
		found.remedy = "replace " + display.Quote(answer.Rule) + " with the exact calls that the task needs"
	}
	return found
}

// findAction returns the most harmful thing that agent can do in the job, or nil. checkout may be nil.
func (j *Job) findAction(agent Agent, checkout *origin) *action {
	measures, _ := j.listHardening()
	hasNetwork := !slices.Contains(measures, egressHardening)
	var limited *action
	for _, command := range shell.NewCommandTable().All {
		effect, isUnrestricted := j.describeCommand(command, hasNetwork)
		if effect == "" || limited != nil && !isUnrestricted {
			continue
		}
		found := agent.try(model.CapabilityShell, command.Example(), effect, isUnrestricted)
		if found != nil && found.isUnrestricted {
			return found
		}
		limited = cmp.Or(limited, found)
	}
	if found := agent.try(
		model.CapabilityNetwork,
		"https://HOST/",
		"reach any host",
		true,
	); found != nil &&
		hasNetwork {
		return found
	}
	return cmp.Or(limited, j.findRepositoryWrite(agent), j.findProjectCommand(agent, checkout), j.findLaterRun(agent))
}

// describeCommand returns the harm that command can do in this job as a verb phrase, or "".
func (j *Job) describeCommand(command shell.CommandEffect, hasNetwork bool) (effect string, isUnrestricted bool) {
	program, _, _ := strings.Cut(command.Name, " ")
	switch command.Effect {
	case model.EffectRunsAnyCode:
		return "run any code", command.Extent != shell.WithArguments || command.RiskyOption() == ""
	case model.EffectReachesAnyHost:
		if hasNetwork {
			return "reach any host", command.Extent == shell.WithArguments
		}
	case model.EffectNamesSecrets:
		if !j.ScrubsEnvironment || program != "printenv" {
			return "print secrets", false
		}
	case model.EffectPublishes:
		if program != "gh" && program != "git" || j.canWrite("contents") {
			return "publish", false
		}
	}
	return "", false
}

// findRepositoryWrite finds a rule for git or gh that lets the agent use the token for more than one kind of result.
func (j *Job) findRepositoryWrite(agent Agent) *action {
	for _, probe := range []struct{ scope, command, effect string }{
		{"contents", "git push origin HEAD", "push commits"},
		{"contents", "gh api -X PUT repos/OWNER/REPO/contents/FILE", "use its token for any request"},
		{"issues", "gh api -X PATCH repos/OWNER/REPO/issues/1", "use its token for any request"},
		{"pull-requests", "gh api -X PATCH repos/OWNER/REPO/pulls/1", "use its token for any request"},
		{"issues", "gh issue lock 1", "change any issue"},
		{"pull-requests", "gh pr lock 1", "change any pull request"},
	} {
		if found := agent.try(
			model.CapabilityShell,
			probe.command,
			probe.effect,
			false,
		); found != nil &&
			j.canWrite(probe.scope) {
			return found
		}
	}
	return nil
}

// findProjectCommand finds a way to run the code that an outsider's branch contains, or that the agent writes.
func (j *Job) findProjectCommand(agent Agent, checkout *origin) *action {
	effect := "run the code of that branch"
	if checkout == nil {
		if agent.try(model.CapabilityWrite, "FILE", "", false) == nil {
			return nil
		}
		effect = "edit the project's code and run it"
	}
	for command := range strings.SplitSeq(projectCommands, ", ") {
		if found := agent.try(model.CapabilityShell, command, effect, false); found != nil {
			return found
		}
	}
	return nil
}

// findLaterRun finds a file that the agent can write and that a later step runs.
func (j *Job) findLaterRun(agent Agent) *action {
	for _, step := range j.Step.ListLater() {
		if isCheckout(step) {
			break
		}
		script := step.Interpolate(step.Value.Get("run"))
		var escapes escaper
		for _, command := range shell.ListCommands(escapes.escapeExpressions(script.Text)) {
			file := findExecutedFile(shell.StripWrappers(command))
			if file == "" {
				continue
			}
			if found := agent.try(
				model.CapabilityWrite,
				file,
				"write a file that a later step runs",
				false,
			); found != nil {
				found.Span = script.Span
				found.remedy = "run that step in another job"
				return found
			}
		}
	}
	return nil
}

// findExecutedFile returns the file of the workspace whose code command runs, or "".
func findExecutedFile(command []string) string {
	if len(command) == 0 {
		return ""
	}
	file := command[0]
	program := shell.NormalizeProgram(file)
	if interpreter, found := shell.LookupInterpreter(program); found {
		if operands := shell.SkipOptions(command[1:], interpreter.ValueOptions); len(operands) > 0 {
			file = "./" + operands[0]
		}
		if path.Ext(file) == "" || strings.Contains(file, "//") {
			return ""
		}
	}
	switch {
	case program == "make":
		return "Makefile"
	case shell.ContainsWord("npm pnpm yarn", program):
		return "package.json"
	case !strings.Contains(file, "/") || path.IsAbs(file) || strings.ContainsAny(file, "$~ \n\uE000"):
		return ""
	}
	return path.Clean(file)
}
