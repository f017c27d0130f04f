package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/app/store"
	"agentgate/internal/model"
	"agentgate/internal/provider"
)

// The limits of one repository's call index. A subject that is past one gets a store.Caller.Gap.
const (
	maxInheritedPlacements = 100_000
	maxCommands            = 20_000
)

// SaveSubjects replaces the stored subjects and the call index of a repository. It calls finish in the last
// transaction, with the number of subjects.
func (s *State) SaveSubjects(
	ctx context.Context, db *store.Store, repo int64, finish func(tx *store.Store, subjectCount int) error,
) error {
	subjects, err := s.DescribeSubjects()
	if err != nil {
		return err
	}
	writer, err := db.NewSubjectWriter(ctx, repo)
	if err != nil {
		return err
	}
	builder := NewCallIndexBuilder(repo)
	for detail, view := range subjects {
		evaluator, err := writer.AddSubject(ctx, detail)
		if err != nil {
			return err
		}
		builder.AddCaller(detail, view, evaluator)
	}
	for _, project := range s.Snapshot.Projects {
		if err := builder.addInheritedSubjects(ctx, writer, project); err != nil {
			return err
		}
	}
	return writer.Commit(ctx, builder.Build(), finish)
}

// A CallIndexBuilder collects the store.CallIndex of one repository.
type CallIndexBuilder struct {
	repo             int64
	index            store.CallIndex
	callerIndexes    map[model.Subject]int
	evaluatorIndexes map[store.EvaluatorKey]int
	allowedCalls     map[string]bool
	// listedPrograms holds the programs whose commands each subject has.
	listedPrograms               map[programKey]bool
	scanner                      commandScanner
	placementCount, commandCount int
}

type programKey struct {
	callerIndex int
	span        model.Span
}

// NewCallIndexBuilder returns a builder that has no callers.
func NewCallIndexBuilder(repo int64) *CallIndexBuilder {
	return &CallIndexBuilder{
		repo:             repo,
		callerIndexes:    map[model.Subject]int{},
		evaluatorIndexes: map[store.EvaluatorKey]int{},
		allowedCalls:     map[string]bool{},
		listedPrograms:   map[programKey]bool{},
		scanner:          commandScanner{},
	}
}

// Build returns the index.
func (b *CallIndexBuilder) Build() *store.CallIndex {
	b.index.AllowedCalls = slices.Sorted(maps.Keys(b.allowedCalls))
	return &b.index
}

// AddCaller adds a result of State.DescribeSubjects, as it runs in its own scope.
func (b *CallIndexBuilder) AddCaller(detail *store.SubjectDetail, view provider.Subject, evaluator store.EvaluatorKey) {
	caller := store.Caller{
		ID:   store.ComputeSubjectID(b.repo, detail.Subject),
		Name: detail.Name,
		Rank: detail.ComputeRank(),
	}
	for _, grant := range detail.Grants {
		switch {
		case view == nil && grant.Effect == model.EffectUnreadable:
			caller.Gap, caller.Line = "it "+grant.Summary, grant.Line
		case grant.Kind == model.GrantPermission && strings.HasPrefix(grant.Rule, "Bash("):
			b.allowedCalls[grant.Rule] = true
		case grant.Kind == model.GrantPermission && grant.Rule != "" && grant.Example != "":
			b.allowedCalls[grant.Example] = true
		}
	}
	callerIndex, isListed := b.callerIndexes[detail.Subject]
	switch {
	case isListed && caller.Gap != "": // a plugin that is in the tree, and that a marketplace also lists from elsewhere
		b.index.Callers[callerIndex].Gap = caller.Gap
	case !isListed && (view != nil || caller.Gap != ""):
		callerIndex = len(b.index.Callers)
		b.callerIndexes[detail.Subject] = callerIndex
		b.index.Callers = append(b.index.Callers, caller)
		if view != nil {
			b.index.Callers[callerIndex].Line = view.Span().Location().Line
			b.addPlacement(callerIndex, "", view, evaluator)
		}
	}
}

// addInheritedSubjects adds a placement for each session in which a subject of another scope runs.
func (b *CallIndexBuilder) addInheritedSubjects(
	ctx context.Context, writer *store.SubjectWriter, project provider.Project,
) error {
	const limitFormat = "it also runs in other directories, and the repository has over %d such combinations"
	limitMessage := fmt.Sprintf(limitFormat, maxInheritedPlacements)
	for definition, resolve := range project.ListInheritedSubjects() {
		callerIndex, isListed := b.callerIndexes[definition]
		if !isListed {
			continue
		}
		if b.placementCount++; b.placementCount > maxInheritedPlacements {
			b.index.Callers[callerIndex].Gap = limitMessage
			continue
		}
		view := resolve()
		if _, isOwnSubject := b.callerIndexes[view.ID()]; isOwnSubject {
			continue
		}
		evaluator, err := writer.AddEvaluator(ctx, view.EncodeEvaluator())
		if err != nil {
			return err
		}
		b.addPlacement(callerIndex, view.ID().Scope, view, evaluator)
	}
	return nil
}

func (b *CallIndexBuilder) addPlacement(
	callerIndex int, scope string, view provider.Subject, evaluator store.EvaluatorKey,
) {
	evaluatorIndex, isKnown := b.evaluatorIndexes[evaluator]
	if !isKnown {
		evaluatorIndex = len(b.index.Evaluators)
		b.evaluatorIndexes[evaluator] = evaluatorIndex
		b.index.Evaluators = append(b.index.Evaluators, evaluator)
	}
	caller := &b.index.Callers[callerIndex]
	caller.Placements = append(caller.Placements, store.Placement{Scope: scope, EvaluatorIndex: evaluatorIndex})

	for _, program := range view.ListAutomaticPrograms() {
		key := programKey{callerIndex: callerIndex, span: program.Target().Span}
		if b.listedPrograms[key] {
			continue
		}
		b.listedPrograms[key] = true
		if b.commandCount > maxCommands {
			caller.Gap = fmt.Sprintf(
				"it starts programs, and those of the repository run over %d commands",
				maxCommands,
			)
			return
		}
		commands := b.scanner.listCommands(program)
		b.commandCount += len(commands)
		caller.Commands = append(caller.Commands, commands...)
	}
}
