package rules

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/sourcegraph/conc/panics"
	"github.com/sourcegraph/conc/pool"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/provider"
	"agentgate/internal/xslices"
)

// Options configures one run of the rules.
type Options struct {
	Policy *policy.Policy
	// Now decides which of the policy's exceptions have expired.
	Now time.Time
	// Filter reports whether to check a path. If it is nil, all are checked.
	Filter func(path string) bool
	// Cache may be nil.
	Cache *Cache
}

// Run is one check of one snapshot. It is safe for concurrent use.
type Run struct {
	Options
	Registry *Registry

	documentChecks    CheckList[*documentInput]
	programChecks     CheckList[*programsInput]
	subjectChecks     CheckList[*subjectInput]
	suppressionChecks CheckList[*suppressionInput]
	unreadableChecks  CheckList[*unreadableInput]

	documents         lazy.Map[documentID, *documentResult]
	sessionViolations lazy.Map[sessionItem, []provider.Evidence]
}

func (r *Registry) newRun(options Options) *Run {
	return &Run{
		Options:           options,
		Registry:          r,
		documentChecks:    SelectChecks[*documentInput](r),
		programChecks:     SelectChecks[*programsInput](r),
		subjectChecks:     SelectChecks[*subjectInput](r),
		suppressionChecks: SelectChecks[*suppressionInput](r),
		unreadableChecks:  SelectChecks[*unreadableInput](r),
	}
}

// Task is a unit of work that runs concurrently with the others.
type Task func() []*model.Finding

// SplitIntoTasks returns tasks that together call check on each item.
func SplitIntoTasks[Item any](items []Item, check func(Item) []*model.Finding) []Task {
	const itemsPerTask = 16 // amortises the cost of scheduling
	var tasks []Task
	for chunk := range slices.Chunk(items, itemsPerTask) {
		tasks = append(tasks, func() []*model.Finding {
			return xslices.FlatMap(chunk, check)
		})
	}
	return tasks
}

// Check runs the rules on each project of snapshot. It returns the findings sorted by location, suppressed ones
// included, and fails only if a rule panics.
func (r *Registry) Check(snapshot *provider.Snapshot, options Options) ([]*model.Finding, error) {
	if options.Cache != nil {
		options.Cache.countRun()
	}
	run := r.newRun(options)
	var findings []*model.Finding
	if panicked := panics.Try(func() { findings = run.checkSnapshot(snapshot) }); panicked != nil {
		return nil, fmt.Errorf("a rule panicked: %w", panicked.AsError())
	}
	findings = slices.DeleteFunc(findings, func(finding *model.Finding) bool { return run.IsExcluded(finding.Path) })
	findings = run.ApplyPolicy(findings)
	slices.SortFunc(findings, func(a, b *model.Finding) int {
		if order := a.Compare(b); order != 0 {
			return order
		}
		return a.Subject.Compare(b.Subject)
	})
	// A file that several scopes or providers read is reported once.
	return slices.CompactFunc(findings, func(a, b *model.Finding) bool { return a.Compare(b) == 0 }), nil
}

func (r *Run) checkSnapshot(snapshot *provider.Snapshot) []*model.Finding {
	var documents []provider.Document
	var tasks []Task
	for _, set := range r.Registry.sets {
		if project := snapshot.GetProject(set.Provider); project != nil && set.ListTasks != nil {
			tasks = append(tasks, set.ListTasks(r, project)...)
		}
	}
	for _, project := range snapshot.Projects {
		contents := project.ListContents()
		documents = append(documents, contents.Documents...)
		if len(r.Policy.Forbid) > 0 {
			tasks = append(tasks, SplitIntoTasks(contents.ListSubjects(), r.CheckSubject)...)
		}
		tasks = append(tasks, SplitIntoTasks(contents.Programs, r.CheckPrograms)...)
		tasks = append(tasks, SplitIntoTasks(contents.Documents, r.CheckDocument)...)
		tasks = append(tasks, SplitIntoTasks(contents.Unreadable, r.checkUnreadable)...)
		tasks = append(tasks, SplitIntoTasks(contents.Exposures, r.checkExposure)...)
		tasks = append(tasks, SplitIntoTasks(contents.Problems, r.reportProblem)...)
	}
	tasks = append(tasks, func() []*model.Finding { return r.checkPackages(snapshot) })
	tasks = append(tasks, SplitIntoTasks(listInstructions(snapshot, documents), r.CheckDocument)...)
	workers := pool.NewWithResults[[]*model.Finding]().WithMaxGoroutines(runtime.GOMAXPROCS(0))
	for _, task := range tasks {
		workers.Go(task)
	}
	findings := slices.Concat(workers.Wait()...)
	return append(findings, r.ApplySuppressions(documents, findings)...)
}

func (r *Run) reportProblem(problem provider.Problem) []*model.Finding {
	reporter := Reporter{Subject: problem.Subject, rule: r.Registry.FindRule(problem.RuleID)}
	severity := cmp.Or(problem.Severity, reporter.rule.Severities[0])
	reporter.ReportAs(severity, problem.Span, problem.Value, "%s", problem.Message)
	return reporter.takeFindings()
}

// listInstructions returns the snapshot's instruction files, apart from those that a provider has parsed.
func listInstructions(snapshot *provider.Snapshot, parsed []provider.Document) []provider.Document {
	isParsed := xslices.ToSetBy(parsed, func(document provider.Document) string { return document.File.Path })
	var documents []provider.Document
	for _, file := range snapshot.Instructions {
		if !isParsed[file.Path] {
			documents = append(documents, provider.Document{Subject: model.NewSessionSubject("."), File: file})
		}
	}
	return documents
}

// IsExcluded reports whether Filter rejects path.
func (r *Run) IsExcluded(path string) bool { return r.Filter != nil && !r.Filter(path) }

// ApplyPolicy sets the severities that the policy overrides, applies its exceptions, and removes disabled findings.
func (r *Run) ApplyPolicy(findings []*model.Finding) []*model.Finding {
	for _, finding := range findings {
		finding.Severity = r.ResolveSeverity(finding)
		for _, exception := range r.Policy.Exceptions {
			if exception.Rule == finding.Rule && !exception.IsExpired(r.Now) &&
				exception.Matches(finding.Agent, finding.Path) {
				suppressFinding(finding, exception.Reason)
				finding.Excepted = true
			}
		}
	}
	return slices.DeleteFunc(
		findings,
		func(finding *model.Finding) bool { return finding.Severity == model.SeverityOff },
	)
}

// ResolveSeverity returns the severity that finding has under the policy.
func (r *Run) ResolveSeverity(finding *model.Finding) model.Severity {
	return cmp.Or(r.Policy.Rules[finding.Rule], finding.Severity)
}
