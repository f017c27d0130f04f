package base

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// Project implements provider.Project.
type Project struct {
	provider *Provider
	sessions map[string]*Subject // by scope
	// definitions holds the other subjects.
	definitions []*Subject
	files       []*File
	unreadable  provider.UnreadableSources
	problems    []provider.Problem
	// skillNames holds the names of the skills that are visible from each scope.
	skillNames lazy.Map[string, []string]
}

func (p *Provider) newDefaultSession() *Subject {
	session := &Subject{Subject: model.NewSessionSubject("."), Access: p.NewDefaultAccess()}
	session.Provider = p.ID
	return session
}

// getSession returns the session of the nearest scope that contains directory, or else the default session.
func (p *Project) getSession(directory string) *Subject {
	for p.sessions[directory] == nil {
		if path.Dir(directory) == directory || p.provider.HasExactScopes {
			return p.provider.newDefaultSession()
		}
		directory = path.Dir(directory)
	}
	return p.sessions[directory]
}

func (p *Project) getAccess(subject *Subject) *Access {
	if subject.Evaluator == nil {
		return &p.getSession(subject.Scope).Access
	}
	return &subject.Access
}

func (p *Project) newSourceSubject(filePath string) model.Subject {
	return model.Subject{Provider: p.provider.ID, Kind: model.KindSource, Name: filePath, Scope: "."}
}

func (p *Project) listSubjects() []*Subject {
	subjects := slices.AppendSeq(slices.Clone(p.definitions), maps.Values(p.sessions))
	subjects = slices.DeleteFunc(subjects, func(subject *Subject) bool { return subject.IsBuiltIn })
	slices.SortStableFunc(subjects, func(a, b *Subject) int { return a.Compare(b.Subject) })
	return subjects
}

// Version implements provider.Project.
func (p *Project) Version() string { return p.provider.Version }

// ClassifyTool implements provider.Project.
func (*Project) ClassifyTool(tool string) model.Capability { return classifyTool(tool) }

// ListFiles implements provider.Project.
func (p *Project) ListFiles() []model.ConfigFile {
	return xslices.Map(p.files, func(file *File) model.ConfigFile { return file.ConfigFile })
}

// ListDirectories implements provider.Project.
func (p *Project) ListDirectories() []string {
	directories := xslices.Map(p.files, func(file *File) string { return path.Dir(file.FoundAt) })
	slices.SortFunc(directories, compareDirectories)
	return slices.Compact(directories)
}

// ListSubjects implements provider.SubjectIndex.
func (p *Project) ListSubjects() []provider.Subject {
	return xslices.Map(p.listSubjects(), func(subject *Subject) provider.Subject { return p.newView(subject) })
}

// findDefinition returns the innermost subject that is visible from directory, or nil. An empty kind matches any.
func (p *Project) findDefinition(directory string, kind model.Kind, name string) *Subject {
	var found *Subject
	for _, subject := range p.definitions {
		isMatch := subject.Name == name && cmp.Or(kind, subject.Kind) == subject.Kind
		if isMatch && tree.IsWithin(directory, subject.Scope) &&
			(found == nil || compareDirectories(subject.Scope, found.Scope) > 0) {
			found = subject
		}
	}
	return found
}

// FindSubject implements provider.SubjectIndex.
func (p *Project) FindSubject(directory, name string) (provider.Subject, error) {
	if name == model.SessionName {
		return p.newView(p.getSession(directory)), nil
	}
	kind, shortName, hasKind := strings.Cut(name, ":")
	if !hasKind {
		kind, shortName = "", name
	}
	if subject := p.findDefinition(directory, model.Kind(kind), shortName); subject != nil {
		return p.newView(subject), nil
	}
	if err := p.ExplainSkipped(shortName); err != nil {
		return nil, err
	}
	names := []string{model.SessionName}
	for _, subject := range p.definitions {
		names = append(names, string(subject.Kind)+":"+subject.Name)
	}
	return nil, display.NewNotFoundError("subject", name, names)
}

// ListInheritedSubjects implements provider.SubjectIndex. FindSubject gives a definition the settings of its own scope
// in every directory.
func (*Project) ListInheritedSubjects() iter.Seq2[model.Subject, func() provider.Subject] {
	return func(func(model.Subject, func() provider.Subject) bool) {}
}

// ListSkipped implements provider.SubjectIndex.
func (p *Project) ListSkipped() []provider.SkippedPath {
	var skipped []provider.SkippedPath
	for _, file := range p.files {
		if file.Problem != nil {
			skipped = append(
				skipped,
				provider.SkippedPath{Path: file.Path, FoundAt: file.FoundAt, Reason: file.Problem.Cause},
			)
		}
	}
	return skipped
}

// ExplainSkipped implements provider.SubjectIndex.
func (p *Project) ExplainSkipped(name string) error {
	for _, file := range p.files {
		if file.Problem != nil && file.Subject.Name == name {
			return errors.New(display.Quote(file.Path) + " does not load, because " + file.Problem.Cause)
		}
	}
	return nil
}

// AddLocalSubjects implements provider.SubjectIndex. A user's own files are not read.
func (*Project) AddLocalSubjects(_ context.Context, subjects []provider.Subject) ([]provider.Subject, error) {
	return subjects, nil
}

// ListContents implements provider.Project.
func (p *Project) ListContents() provider.Contents {
	contents := provider.Contents{Problems: p.problems, ListSubjects: p.ListSubjects}
	for _, file := range p.files {
		contents.Documents = append(contents.Documents, provider.Document{
			Subject:     p.getFileSubject(file),
			File:        file.File,
			Fields:      file.Root,
			Frontmatter: file.Frontmatter.Span,
			Parser:      p.provider.ID.String(),
		})
	}
	for _, subject := range p.listSubjects() {
		if exposure := subject.findExposure(); exposure != nil {
			contents.Exposures = append(
				contents.Exposures,
				provider.ExposedJob{Subject: subject.Subject, Exposure: exposure},
			)
		}
		list := provider.ProgramList{Subject: subject.Subject}
		for _, each := range subject.Programs {
			list.Programs = append(list.Programs, convertProgram(each))
		}
		contents.Programs = append(contents.Programs, list)
	}
	for _, unreadable := range p.unreadable {
		contents.Unreadable = append(contents.Unreadable, provider.UnreadableSource{
			Subject: p.newSourceSubject(unreadable.Path),
			Message: "What is here cannot be reviewed: " + unreadable.Cause + ".",
		})
	}
	return contents
}

func (p *Project) getFileSubject(file *File) model.Subject {
	subject := cmp.Or(file.Subject, p.getSession(path.Dir(file.FoundAt)).Subject)
	subject.Provider = p.provider.ID
	return subject
}

func convertProgram(from compare.Program) provider.Program {
	return provider.Program{
		Kind:       from.Kind,
		Name:       from.Name,
		Command:    from.Config.Get("command"),
		Args:       from.Config.Get("args"),
		URL:        from.Config.Get("url"),
		CanBlock:   from.CanBlock,
		FollowCode: func() program.Code { return from.Code },
	}
}
