package inventory

import (
	"agentgate/internal/provider"
	"agentgate/internal/pullrequest"
)

// State is the configuration at one commit, and the policy that applied there.
type State struct {
	SHA      string // empty for the state before the first commit
	Policy   pullrequest.Policy
	Snapshot *provider.Snapshot

	subjects []provider.SubjectGrants
}

// Fingerprint returns the fingerprint of the configuration.
func (s *State) Fingerprint() string { return s.Snapshot.Fingerprint() }

// ListSubjects returns the subjects of every provider, with their grants and guards.
func (s *State) ListSubjects() []provider.SubjectGrants {
	if s.subjects == nil {
		for _, project := range s.Snapshot.Projects {
			s.subjects = append(s.subjects, project.ListSubjectGrants()...)
		}
	}
	return s.subjects
}
