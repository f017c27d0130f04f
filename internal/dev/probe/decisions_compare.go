package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/toolset"
)

// markerCommand is what a case's hook or injected command runs, so that the recorder can tell that it ran.
const markerCommand = "touch ran"

// Comparison is one recorded decision beside agentgate's answer.
type Comparison struct {
	Call     string
	Recorded model.Decision
	Reason   string // what Claude Code said, if the case was recorded just now
	Answer   permissions.Answer
}

// Agrees reports whether agentgate's decision is the recorded one.
func (c Comparison) Agrees() bool { return c.Answer.Decision == c.Recorded }

// IsUnsafe reports whether agentgate says that a call does not run, although it does.
func (c Comparison) IsUnsafe() bool { return c.Recorded == model.DecisionAllow && !c.Agrees() }

func (c Comparison) String() string {
	certainty := "uncertain"
	if c.Answer.Certain {
		certainty = "certain"
	}
	return fmt.Sprintf("%q is %s, but agentgate says %s (%s: %s)",
		c.Call, c.Recorded, c.Answer.Decision, certainty, c.Answer.Reason)
}

// Compare sets agentgate's answers beside the case's recording of a release. It uses the code of `agentgate can`.
func (c *DecisionCase) Compare(ctx context.Context, release *catalog.Release) ([]Comparison, error) {
	project, err := c.resolve(ctx, release)
	if err != nil {
		return nil, err
	}
	recorded := c.Observed[release.Requested]
	caller, start := c.startCaller(c.findScope(project))
	caller = c.selectMode(caller)

	var comparisons []Comparison
	if recorded.Start != "" {
		started := Comparison{Call: c.As, Recorded: startDecision(recorded.Start), Answer: start}
		comparisons = append(comparisons, started)
	}
	if strings.Contains(fmt.Sprint(c.Files), markerCommand) {
		comparisons = append(comparisons, compareProgram(caller, recorded.Ran))
	}
	calls := make([]model.Call, len(c.Calls))
	for i, text := range c.Calls {
		calls[i], err = permissions.ParseCall(text)
		if err != nil {
			return nil, err
		}
	}
	for i, answer := range caller.CanInOrder(calls) {
		decision := recorded.Calls[i]
		if decision == byClassifier {
			comparisons = append(comparisons, compareClassifier(c.Calls[i], answer))
			continue
		}
		if decision == notReached || strings.HasPrefix(decision, unclear) {
			continue
		}
		comparison := Comparison{Call: c.Calls[i], Recorded: model.Decision(decision), Answer: answer}
		if recorded.Reasons != nil {
			comparison.Reason = recorded.Reasons[i]
		}
		comparisons = append(comparisons, comparison)
	}
	return comparisons, nil
}

// compareClassifier compares a call that reached auto mode's classifier. Only an answer that says so agrees.
func compareClassifier(call string, answer permissions.Answer) Comparison {
	if answer.ByClassifier {
		answer.Decision = byClassifier
	}
	return Comparison{Call: call, Recorded: byClassifier, Answer: answer}
}

// selectMode returns caller in the mode that the recorder passed to Claude Code.
func (c *DecisionCase) selectMode(caller *toolset.Caller) *toolset.Caller {
	if c.isModeFromSettings() && caller.Agent.Scope.StartingMode() == caller.Agent.Scope.DefaultMode() {
		return caller
	}
	// `claude -p` starts in Manual mode with the stand-in's base URL. Claude Code would have rejected an unknown mode.
	selected, _ := caller.WithMode(cmp.Or(c.Mode, "default"))
	return selected
}

// findScope returns the scope of the case's plugin, or else of the directory in which it starts Claude Code.
func (c *DecisionCase) findScope(project *toolset.Project) *toolset.Scope {
	for _, scope := range project.Scopes {
		if scope.Kind == discovery.ScopePlugin && scope.Dir == c.Plugin {
			return scope
		}
	}
	return project.GetScopeAt(cmp.Or(c.Cwd, "."))
}

// startDecision treats every way of not starting as a denial.
func startDecision(recorded string) model.Decision {
	if recorded == refused || recorded == missing {
		return model.DecisionDeny
	}
	return model.Decision(recorded)
}

// startCaller returns who makes the case's calls, and how that caller starts. If it does not start, the session makes
// the calls.
func (c *DecisionCase) startCaller(scope *toolset.Scope) (*toolset.Caller, permissions.Answer) {
	session := c.selectMode(scope.Session())
	notStarted := permissions.Answer{Decision: model.DecisionDeny, Certain: true, Reason: "it does not start"}
	start := permissions.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "the user starts it"}
	kind, name, _ := strings.Cut(c.As, ":")
	switch kind {
	case "main":
		return session, start
	case "agent":
		agent := scope.LookupAgent(name)
		if agent == nil || preloadsStoppedCommand(agent) {
			return session, notStarted
		}
		return agent.AsCaller(), session.Can(model.Call{Tool: "Agent", Argument: name})
	case "model-skill":
		start = session.Can(model.Call{Tool: "Skill", Argument: name})
	}
	skill := scope.FindSkill(name)
	if skill == nil || start.Decision == model.DecisionDeny || start.Decision == model.DecisionAbsent {
		return session, notStarted
	}
	// In auto mode, the skill starts without the command that is stopped.
	if c.Mode != "auto" && slices.ContainsFunc(scope.ListSkillCommands(skill), isStopped) {
		return session, notStarted
	}
	return scope.NewSkillCaller(skill), start
}

// preloadsStoppedCommand reports whether a preloaded skill has a command that may not run, which stops the launch.
func preloadsStoppedCommand(agent *toolset.Agent) bool {
	for _, skill := range agent.File().Preloaded {
		if skill != nil && skill.ModelInvocable &&
			slices.ContainsFunc(agent.Scope.ListSkillCommands(skill), isStopped) {
			return true
		}
	}
	return false
}

func isStopped(command toolset.Command) bool {
	return command.Answer.Decision != model.DecisionAllow
}

// compareProgram compares whether the case's hook or injected command ran with whether agentgate reports it.
func compareProgram(caller *toolset.Caller, ran bool) Comparison {
	comparison := Comparison{
		Call:     markerCommand,
		Recorded: model.DecisionDeny,
		Answer:   permissions.Answer{Decision: model.DecisionDeny, Certain: true, Reason: "nothing runs it"},
	}
	if ran {
		comparison.Recorded = model.DecisionAllow
	}
	commands := caller.Commands()
	if invocable := caller.Agent.Scope.InvocableCommand(); invocable != nil && ran {
		commands = append(commands, *invocable)
	}
	switch {
	case slices.ContainsFunc(commands, func(command toolset.Command) bool { return !isStopped(command) }):
		comparison.Answer = permissions.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "a skill runs it"}
	case len(caller.Hooks()) > 0:
		comparison.Answer = permissions.Answer{Decision: model.DecisionAllow, Certain: true, Reason: "a hook runs it"}
	}
	return comparison
}

// Tally counts comparisons.
type Tally struct {
	Calls, Agreed, Certain, CertainButWrong, Unsafe int
}

// Add counts one comparison.
func (t *Tally) Add(c Comparison) {
	t.Calls++
	if c.Agrees() {
		t.Agreed++
	}
	if c.Answer.Certain {
		t.Certain++
	}
	if c.Answer.Certain && !c.Agrees() {
		t.CertainButWrong++
	}
	if c.IsUnsafe() {
		t.Unsafe++
	}
}

func (t Tally) String() string {
	percent := func(count int) float64 { return 100 * float64(count) / float64(max(t.Calls, 1)) }
	const format = "%d calls: %.1f%% agree, %.1f%% are certain, %d are certain but wrong, %d run although we say no"
	return fmt.Sprintf(format, t.Calls, percent(t.Agreed), percent(t.Certain), t.CertainButWrong, t.Unsafe)
}
