package probe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/permissions"
)

// sandboxedDecision replaces allow in the Comparison of a command that runs in a sandbox.
const sandboxedDecision model.Decision = "allow in the sandbox"

// Compare sets the answers of `agentgate can` beside the case's observation of version.
func (c *ProviderCase) Compare(ctx context.Context, providerName, version string) ([]Comparison, error) {
	found, err := findAdapter(providerName)
	if err != nil {
		return nil, err
	}
	observation := c.Observed[version]
	if observation == nil || len(observation.Calls) != len(c.Calls) {
		return nil, fmt.Errorf("%s has no complete observation of version %s", c.ID, version)
	}
	answers, err := c.decideCalls(ctx, found)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.ID, err)
	}
	comparisons := make([]Comparison, len(answers))
	for i, answer := range answers {
		recorded := observation.Calls[i]
		if observation.Sandboxed != nil && observation.Sandboxed[i] != nil && answer.Decision == model.DecisionAllow {
			if *observation.Sandboxed[i] {
				recorded = sandboxedDecision
			}
			if answer.Sandbox != model.SandboxNone {
				answer.Decision = sandboxedDecision
			}
		}
		comparisons[i] = Comparison{
			Call:     c.Calls[i],
			Recorded: recorded,
			Answer:   permissions.Answer{Decision: answer.Decision, Certain: answer.Certain, Reason: answer.Reason},
		}
		if observation.results != nil {
			comparisons[i].Reason = observation.results[i]
		}
	}
	return comparisons, nil
}

func (c *ProviderCase) decideCalls(ctx context.Context, a *adapter) ([]model.Answer, error) {
	tree, subjectName := c.Tree, c.As
	if c.Headless || len(c.Args) > 0 {
		tree.Files = maps.Clone(c.Files)
		tree.Files[".github/workflows/probe.yml"] = formatWorkflow(a.program, a.listArguments(c))
		subjectName = "workflow:probe.yml:probe"
	}
	snapshot, err := tree.load(ctx, provider.Options{Registry: provider.NewRegistry(a.provider)})
	if err != nil {
		return nil, err
	}
	calls := make([]model.Call, len(c.Calls))
	absentAnswers := make([]model.Answer, len(c.Calls))
	subject, findErr := snapshot.Projects[0].FindSubject(cmp.Or(c.Cwd, "."), subjectName)
	for i, text := range c.Calls {
		if calls[i], err = a.provider.ParseCall(text); err != nil {
			return nil, err
		}
		absentAnswers[i] = model.Answer{Decision: model.DecisionAbsent, Certain: true, Reason: fmt.Sprint(findErr)}
	}
	if findErr != nil {
		return absentAnswers, nil //nolint:nilerr // an agent that does not load has no tools
	}
	if c.Mode != "" {
		if subject, err = subject.WithMode(c.Mode); err != nil {
			return nil, err
		}
	}
	return subject.Decide(calls...), nil
}

func formatWorkflow(program string, arguments []string) string {
	command := program
	for _, argument := range arguments {
		command += " '" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
	}
	return "on: push\njobs:\n  probe:\n    steps:\n      - run: " + encodeJSON(command) + "\n"
}
