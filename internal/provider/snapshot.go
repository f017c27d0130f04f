package provider

import (
	"maps"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

// Snapshot is the configuration of every provider in one tree.
type Snapshot struct {
	Tree tree.Tree
	// Projects holds one project for each provider of the registry, in its order.
	Projects []Project
	// Unreviewed holds the files that may grant something and that agentgate does not judge, sorted by path. It is empty
	// for a tree.Directory, since these files matter only when they change.
	Unreviewed []Unreviewed
	// Applications contains the version of each program that starts the repository's own product, by its description.
	Applications map[string]string
	// Instructions holds instruction files such as AGENTS.md: all of them with Options.ReadsInstructions, and the changed
	// ones in a Proposal's Base and Head. They are not part of the digest.
	Instructions []*model.File
	// AuxiliaryFiles holds those of Options.AuxiliaryFiles that exist.
	AuxiliaryFiles map[string]*model.File
	// IgnoredCount is the number of files and scopes that Options.IsIgnored leaves out.
	IgnoredCount int

	// unreadCount is the number of files that Options.ShouldRead leaves out.
	unreadCount int
	skillLocks  []skillLock
	reader      *tree.Reader
	options     Options
	reload      func(Options) ([]*Snapshot, error)
	digest      string
}

// Digest is the same for two trees in which every provider can do the same things.
func (s *Snapshot) Digest() string {
	if s.digest == "" {
		s.digest = s.reader.Digest()
	}
	return s.digest
}

// Fingerprint is Digest together with the auxiliary files.
func (s *Snapshot) Fingerprint() string {
	parts := []string{s.Digest()}
	for _, path := range slices.Sorted(maps.Keys(s.AuxiliaryFiles)) {
		if file := s.AuxiliaryFiles[path]; file != nil {
			parts = append(parts, path, file.Text)
		}
	}
	return model.Digest(parts...)
}

// IsUnaffectedBy reports whether another commit would give the same snapshot under the same options. It reads no file,
// so it may return false where the snapshots turn out the same.
func (s *Snapshot) IsUnaffectedBy(other tree.Tree) bool {
	return s.unreadCount == 0 && s.reader.IsUnaffected(s.Tree, other, s.options.Registry.allMarkers)
}

// ListFiles returns the configuration files of every project.
func (s *Snapshot) ListFiles() []model.ConfigFile {
	return xslices.FlatMap(s.Projects, Project.ListFiles)
}

// CountSubjects returns the number of distinct agents or skills that the loaded files define.
func (s *Snapshot) CountSubjects(kind model.Kind) int {
	subjects := map[model.Subject]bool{}
	for _, file := range s.ListFiles() {
		if file.Subject.Kind == kind && file.Problem == nil {
			subjects[file.Subject] = true
		}
	}
	return len(subjects)
}

// GetProject returns a provider's project, or nil if the registry lacks that provider.
func (s *Snapshot) GetProject(name model.Provider) Project {
	for i, each := range s.options.Registry.Providers {
		if each.Name() == name {
			return s.Projects[i]
		}
	}
	return nil
}

// Reload returns the same tree as it is read under other settings.
func (s *Snapshot) Reload(settings Settings) (*Snapshot, error) {
	options := s.options
	options.Settings = settings
	options.Previous = nil
	snapshots, err := s.reload(options)
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}
