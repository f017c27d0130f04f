package base

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/source"
	"agentgate/internal/tree"
	"agentgate/internal/workflow"
	"agentgate/internal/xslices"
)

// Format is the syntax of a file.
type Format string

// The formats.
const (
	JSON     Format = "JSON"
	JSONC    Format = "JSON with comments" // also accepts trailing commas
	TOML     Format = "TOML"
	YAML     Format = "YAML"
	Markdown Format = "Markdown" // Root is the YAML frontmatter
	Text     Format = "text"     // not parsed
)

// File is a configuration file. Its Problem is set if it does not parse, and a provider sets it for any other file
// that the agent ignores.
type File struct {
	model.ConfigFile
	// Root is nil if the file does not parse. It is shared between loads, so it must not be modified.
	Root        *source.Value
	Frontmatter source.Frontmatter
	// isTooComplex is set if the file exceeds the parser's limits, although the agent may read it.
	isTooComplex bool
}

// GetRoot returns nil for a nil file, and for one that has a Problem.
func (f *File) GetRoot() *source.Value {
	if f == nil || f.Problem != nil {
		return nil
	}
	return f.Root
}

// Loader reads one provider's files in one pass over a tree, and collects its subjects. On a remote tree, a file that
// is not fetched yet appears to be missing, and the pass is repeated. So read all files that do not depend on each
// other, even if one is missing.
type Loader struct {
	*provider.Reader
	project *Project
	files   map[string]*File // by the path at which they were found
	// followed holds the definitions that the provider passed to FollowCode.
	followed map[*source.Value]bool
	// skipsCode leaves the code of every program empty.
	skipsCode bool
}

// ListScopes returns the directories that contain any of the markers, outer ones first.
func (l *Loader) ListScopes(markers ...string) []string {
	scopes := xslices.FlatMap(markers, l.FindMarkedDirectories)
	slices.SortFunc(scopes, compareDirectories)
	return slices.Compact(scopes)
}

// ReadFile returns the file at a path from the repository's root, or nil. It returns the same File for the same path.
func (l *Loader) ReadFile(filePath string, format Format) *File {
	return l.openFile(l.resolvePath(filePath), format)
}

// ReadDirectory returns the files below directory whose relative paths match pattern, such as "**/*.md".
func (l *Loader) ReadDirectory(directory, pattern string, format Format) []*File {
	root := l.resolvePath(directory)
	if !root.IsDirectory() {
		return nil
	}
	var targets []tree.Target
	walker := provider.Walker{Reader: l.Reader, Sources: &l.project.unreadable, Visit: func(file tree.Target) bool {
		matches, _ := doublestar.Match(pattern, strings.TrimPrefix(file.FoundAt, root.FoundAt+"/"))
		if matches {
			targets = append(targets, file)
		}
		return matches
	}}
	walker.Walk(root)
	if len(targets) > provider.MaxFiles {
		l.Fail(provider.ErrTooManyAgents)
		return nil
	}
	if format == Markdown && l.ShouldRead != nil {
		// OpenLater records the files that it leaves out.
		targets = slices.DeleteFunc(targets, func(file tree.Target) bool {
			return !l.ShouldRead(file.Path) && l.OpenLater(file) == nil
		})
	}
	for _, target := range targets {
		l.Request(target.Entry)
	}
	var files []*File
	for _, target := range targets {
		if file := l.openFile(target, format); file != nil {
			files = append(files, file)
		}
	}
	return files
}

func (l *Loader) resolvePath(filePath string) tree.Target {
	filePath = path.Clean(filePath)
	if !fs.ValidPath(filePath) {
		return tree.Target{}
	}
	if l.IsIgnored != nil && l.IsIgnored(filePath) {
		return tree.Target{}
	}
	return l.FollowAnyCase(&l.project.unreadable, filePath)
}

func (l *Loader) openFile(target tree.Target, format Format) *File {
	if file := l.files[target.FoundAt]; file != nil {
		return file
	}
	opened := l.Open(&l.project.unreadable, target)
	if opened == nil {
		return nil
	}
	if target.FoundAt != target.Path {
		l.AddFact(target.FoundAt+"/", target.Path)
	}
	file := l.Parse(opened, string(format), func() File { return parseFile(opened.Source(), format) })
	file.FoundAt = target.FoundAt
	if file.isTooComplex {
		l.AddUnreadable(file.File, file.Problem.Cause)
	}
	if l.files == nil {
		l.files = map[string]*File{}
	}
	l.files[target.FoundAt] = &file
	l.project.files = append(l.project.files, &file)
	return &file
}

func parseFile(text *model.File, format Format) File {
	file := File{File: text}
	var err error
	switch format {
	case JSON:
		file.Root, err = source.ParseJSON(text)
	case JSONC:
		file.Root, err = source.ParseJSONC(text)
	case TOML:
		file.Root, err = source.ParseTOML(text)
	case YAML:
		file.Root, err = source.ParseYAML(text)
	case Markdown:
		file.Frontmatter = source.SplitFrontmatter(text)
		file.Root, err = file.Frontmatter.ParseYAML()
		format = YAML
	}
	if invalid, ok := errors.AsType[*source.SyntaxError](err); ok {
		file.Problem = model.NewProblem(invalid.Span, "it is not valid %s (%v)", format, invalid)
	} else if err != nil {
		file.Problem = model.NewProblem(text.LineAt(0), "%v", err)
		file.isTooComplex = true
	}
	return file
}

// AddUnreadable records that the agent may load a file which cannot be analysed. Every change to it is then a grant.
func (l *Loader) AddUnreadable(file *model.File, cause string) {
	l.ReportUnreadable(
		&l.project.unreadable,
		tree.Unreadable{Path: file.Path, Cause: cause, Identity: model.Digest(file.Text)},
	)
}

// GetSession returns the session of the nearest scope that contains directory, among those added so far, or else the
// session without configuration.
func (l *Loader) GetSession(directory string) *Subject { return l.project.getSession(directory) }

// Add adds a subject, and follows its programs to their code. They start in the subject's scope.
func (l *Loader) Add(subject *Subject) {
	subject.Provider = l.project.provider.ID
	subject.Programs = slices.Clone(subject.Programs)
	for i := range subject.Programs {
		if each := &subject.Programs[i]; !l.followed[each.Config] {
			l.FollowCode(each, subject.Scope, subject.Scope)
			delete(l.followed, each.Config) // another subject may share the definition
		}
	}
	if subject.Kind == model.KindSession {
		if l.project.sessions == nil {
			l.project.sessions = map[string]*Subject{}
		}
		l.project.sessions[subject.Scope] = subject
		return
	}
	if subject.File != nil && (subject.Kind == model.KindAgent || subject.Kind == model.KindSkill) {
		subject.File.Subject = subject.Subject
	}
	l.project.definitions = append(l.project.definitions, subject)
}

// Report adds a finding of the rule ruleID, which rules.Registry must contain. The message says what happens and how
// to fix it, with the repository's text passed through display.Quote.
func (l *Loader) Report(ruleID string, subject model.Subject, span model.Span, format string, args ...any) {
	l.ReportAs("", ruleID, subject, span, format, args...)
}

// ReportAs is like Report, with a severity other than the rule's default.
func (l *Loader) ReportAs(
	severity model.Severity, ruleID string, subject model.Subject, span model.Span, format string, args ...any,
) {
	subject.Provider = l.project.provider.ID
	message := fmt.Sprintf(format, args...)
	problem := provider.Problem{Subject: subject, RuleID: ruleID, Span: span, Value: span.Text(), Message: message}
	problem.Severity = severity
	l.project.problems = append(l.project.problems, problem)
}

// Warn is Report at warning severity, for a rule whose default severity is an error.
func (l *Loader) Warn(ruleID string, subject model.Subject, span model.Span, format string, args ...any) {
	l.ReportAs(model.SeverityWarning, ruleID, subject, span, format, args...)
}

// HasAny reports whether directory contains any of the paths, which are separated by white space.
func (l *Loader) HasAny(directory, paths string) bool {
	return slices.ContainsFunc(strings.Fields(paths), func(name string) bool {
		target := l.resolvePath(path.Join(directory, name))
		if target.Exists {
			l.AddFact("exists\x00"+target.FoundAt, "true")
		}
		return target.Exists
	})
}

// ReadJobs returns the workflow steps that adapter recognizes. configure sets a job's options from its inputs or
// arguments. Its result is cached, so it must depend on nothing else.
func (l *Loader) ReadJobs(adapter *workflow.Adapter, configure func(job *workflow.Job)) []*workflow.Job {
	jobs, unreadable := l.LoadWorkflows(adapter, "", func(job *workflow.Job, _ func(string) *model.File) *workflow.Job {
		addSecretVariables(adapter, job)
		configure(job)
		return job
	})
	for _, each := range unreadable {
		l.AddUnreadable(each.Source, each.Cause)
	}
	return jobs
}

// addSecretVariables makes a grant of each secret in the job's environment, apart from its token and the agent's key.
func addSecretVariables(adapter *workflow.Adapter, job *workflow.Job) {
	for _, name := range slices.Sorted(maps.Keys(job.Env)) {
		value := job.Env[name]
		isKey := slices.ContainsFunc(adapter.KeyMarkers, func(marker string) bool {
			return strings.Contains(strings.ToLower(name), marker)
		})
		if value.ReferencesSecret() && !isKey && !workflow.IsJobToken(value.Text) {
			job.AddOption("env "+name, value, model.EffectNamesSecrets)
		}
	}
}

// NewJobSubject returns the subject of a job, with a copy of the root session's access.
func (l *Loader) NewJobSubject(adapter *workflow.Adapter, job *workflow.Job) *Subject {
	return &Subject{
		Kind:    model.KindWorkflow,
		Name:    job.Name,
		Scope:   ".",
		Access:  l.GetSession(".").Clone(),
		Job:     job,
		Adapter: adapter,
	}
}
