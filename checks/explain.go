package checks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentgate/internal/app/job"
	"agentgate/internal/app/task"
	"agentgate/internal/builtin"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/pullrequest"
	"agentgate/internal/report"
)

// explain answers "/agentgate explain NAME", for a rule or for a subject as it would be after the merge.
func explain(ctx context.Context, j *job.Job, t task.Command) (response, error) {
	// A name may contain spaces, or be followed by more words.
	fullName := trimPunctuation(t.Argument)
	firstWord, _, _ := strings.Cut(t.Argument, " ")
	firstWord = trimPunctuation(firstWord)
	if firstWord == "" {
		return newRejection("Say what to explain: a rule, `main`, or an agent, skill, plugin or workflow."), nil
	}
	if rule := builtin.Engine().Rules.FindRule(strings.ToLower(firstWord)); rule != nil {
		return newAnswer(report.RenderRule(rule)), nil
	}
	_, after, err := loadSnapshots(ctx, j, t.Number)
	if err != nil {
		return rejectIfPermanent(err)
	}
	for _, name := range []string{fullName, firstWord} {
		if subject := findSubject(after, name); subject != nil {
			return newAnswer(report.RenderSubject(new(subject.Explain()))), nil
		}
	}
	return rejectUnknownName(
		after,
		firstWord,
		"rule, agent, skill, plugin or workflow",
		builtin.Engine().Rules.ListIDs(),
	), nil
}

// can answers "/agentgate can [--as NAME] CALL", for the base branch and for the result of merging.
func can(ctx context.Context, j *job.Job, t task.Command) (response, error) {
	name := model.SessionName
	text := t.Argument
	if rest, ok := strings.CutPrefix(text, "--as"); ok {
		name, text, _ = strings.Cut(strings.TrimLeft(rest, " ="), " ")
		name = trimPunctuation(name)
	}
	text = strings.TrimSuffix(strings.TrimSpace(text), "?")
	call, err := builtin.Engine().Providers.GetDefault().ParseCall(strings.Trim(text, "`'\""))
	switch {
	case text == "":
		return newRejection("Say which call, as in `/agentgate can Bash(git push)`."), nil
	case err != nil:
		return newRejection("%v.", err), nil
	}

	before, after, err := loadSnapshots(ctx, j, t.Number)
	if err != nil {
		return rejectIfPermanent(err)
	}
	subjectBefore := findSubject(before, name)
	subjectAfter := findSubject(after, name)
	if subjectBefore == nil && subjectAfter == nil {
		return rejectUnknownName(after, name, "agent, skill, plugin or workflow", nil), nil
	}
	return newAnswer(
		report.RenderAnswerComparison(decideCall(subjectBefore, call), decideCall(subjectAfter, call)),
	), nil
}

// decideCall returns the zero Answers if subject is nil.
func decideCall(subject provider.Subject, call model.Call) report.Answers {
	if subject == nil {
		return report.Answers{}
	}
	return report.NewAnswers(subject.ID(), []model.Call{call}, subject.Decide(call))
}

// loadSnapshots returns a pull request's base branch as it is now, and the result of merging.
func loadSnapshots(ctx context.Context, j *job.Job, number int) (before, after *provider.Snapshot, err error) {
	pull, err := j.GitHub.FetchPullRequest(ctx, number)
	if err != nil {
		return nil, nil, err
	}
	policy, err := j.LoadCachedPolicy(ctx)
	if err != nil {
		return nil, nil, err
	}
	reader := j.NewReader()
	commits, _, err := reader.ResolveCommits(ctx, pull.Base.Ref, pull.Head.SHA)
	if err != nil {
		return nil, nil, err
	}
	proposal, err := reader.LoadProposal(ctx, policy.EffectivePolicy, commits)
	if err != nil {
		return nil, nil, err
	}
	return cmp.Or(proposal.Tip, proposal.Base), cmp.Or(proposal.Merged, proposal.Head), nil
}

// findSubject returns the subject that a comment names, or nil. A comment has no working directory, so every scope is
// searched, and "main:DIRECTORY" is the session that starts there. The kind, as in "skill:NAME", is optional.
func findSubject(snapshot *provider.Snapshot, name string) provider.Subject {
	for _, qualifiedName := range []string{name, "agent:" + name, "skill:" + name} {
		if subject, err := snapshot.FindSubject(".", qualifiedName); err == nil {
			return subject
		}
	}
	for _, subject := range snapshot.ListSubjects() {
		id := subject.ID()
		if id.Kind == model.KindSession && name == model.SessionName+":"+id.Scope || provider.HasName(subject, name) {
			return subject
		}
	}
	return nil
}

func rejectUnknownName(snapshot *provider.Snapshot, name, noun string, otherNames []string) response {
	if err := snapshot.ExplainSkipped(strings.TrimPrefix(name, "agent:")); err != nil {
		return newRejection("%v.", err)
	}
	names := slices.Clone(otherNames)
	for _, subject := range snapshot.ListSubjects() {
		id := subject.ID()
		names = append(names, id.Name, string(id.Kind)+":"+id.Name)
	}
	if nearest, ok := display.FindNearest(name, names); ok {
		return newRejection("There is no %s %s. Did you mean %s?", noun, display.Quote(name), display.Quote(nearest))
	}
	return newRejection("There is no %s %s.", noun, display.Quote(name))
}

func rejectIfPermanent(err error) (response, error) {
	if pullrequest.IsPermanent(err) {
		return newRejection("%s", pullrequest.DescribeFailure(err)), nil
	}
	return response{}, err
}

func trimPunctuation(text string) string { return strings.Trim(text, "`'\".,?") }
