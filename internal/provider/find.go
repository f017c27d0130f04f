package provider

import (
	"cmp"

	"agentgate/internal/xslices"
)

// ListSubjects returns the subjects of every project.
func (s *Snapshot) ListSubjects() []Subject {
	return xslices.FlatMap(s.Projects, Project.ListSubjects)
}

// FindSubject returns the first project's result of SubjectIndex.FindSubject that is not an error, or else the first
// error.
func (s *Snapshot) FindSubject(directory, name string) (Subject, error) {
	var firstErr error
	for _, project := range s.Projects {
		subject, err := project.FindSubject(directory, name)
		if err == nil {
			return subject, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// ExplainSkipped returns the reason for which a definition that has the name does not load, or nil.
func (s *Snapshot) ExplainSkipped(name string) error {
	for _, project := range s.Projects {
		if err := project.ExplainSkipped(name); err != nil {
			return err
		}
	}
	return nil
}

// HasName reports whether name is the subject's name, with or without its kind, as in "skill:deploy".
func HasName(subject Subject, name string) bool {
	id := subject.ID()
	return name == id.Name || name == string(id.Kind)+":"+id.Name
}
