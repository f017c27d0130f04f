package claude

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/tree"
)

// FindConfigDirectory returns the directory in which Claude Code stores the user's own files.
func FindConfigDirectory() (string, error) {
	if directory := os.Getenv("CLAUDE_CONFIG_DIR"); directory != "" {
		return directory, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".claude"), err
}

// findManagedDirectory returns the directory in which administrators install Claude Code's files on this system.
func findManagedDirectory() string {
	if directory := os.Getenv("AGENTGATE_MANAGED_DIR"); directory != "" {
		return directory
	}
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

// AddLocalSubjects adds the managed agents and the user's, as they would run in the project.
func (x *SubjectIndex) AddLocalSubjects(ctx context.Context, own []provider.Subject) ([]provider.Subject, error) {
	configDirectory, err := FindConfigDirectory()
	if err != nil {
		return nil, err
	}
	managed, err := x.loadExternalAgents(ctx, filepath.Join(findManagedDirectory(), ".claude", "agents"))
	if err != nil {
		return nil, err
	}
	user, err := x.loadExternalAgents(ctx, filepath.Join(configDirectory, "agents"))
	if err != nil {
		return nil, err
	}

	var subjects []provider.Subject
	effectivePaths := map[string]string{} // by agent name, among the sources of higher precedence
	for _, source := range [][]provider.Subject{managed, own, user} {
		for _, candidate := range source {
			if id := candidate.ID(); id.Kind == model.KindAgent && effectivePaths[id.Name] != "" {
				candidate = overriddenSubject{candidate, effectivePaths[id.Name]}
			}
			subjects = append(subjects, candidate)
		}
		for _, candidate := range source {
			// A nested scope's agent takes precedence only in its own directory.
			if id := candidate.ID(); id.Kind == model.KindAgent && id.Scope == "." && effectivePaths[id.Name] == "" {
				effectivePaths[id.Name] = candidate.Span().Location().Path
			}
		}
	}
	return subjects, nil
}

// overriddenSubject is an agent whose name is taken by the definition at overridingPath.
type overriddenSubject struct {
	provider.Subject
	overridingPath string
}

func (s overriddenSubject) Summarize() model.Description { return s.addOverride(s.Subject.Summarize()) }

func (s overriddenSubject) Explain() model.Description { return s.addOverride(s.Subject.Explain()) }

func (s overriddenSubject) addOverride(description model.Description) model.Description {
	description.OverriddenBy = s.overridingPath
	return description
}

// loadExternalAgents reads a directory of agents outside the project. Its links may point anywhere on the disk.
func (x *SubjectIndex) loadExternalAgents(ctx context.Context, directory string) ([]provider.Subject, error) {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return nil, err
	}
	volumeRoot := filepath.VolumeName(directory) + string(filepath.Separator)
	disk, err := tree.OpenDirectory(volumeRoot)
	if err != nil {
		return nil, err
	}
	project := x.resolve()
	options := provider.Options{Registry: provider.NewRegistry(Provider{}), OnlyAgentPaths: true}
	options.ClaudeVersion = project.Release.Version
	options.AgentPaths = []string{filepath.ToSlash(strings.TrimPrefix(directory, volumeRoot))}
	snapshots, err := provider.Load(ctx, options, disk)
	if err != nil {
		return nil, err
	}
	var subjects []provider.Subject
	root := project.Root()
	for _, scope := range Resolve(snapshots[0]).Snapshot.Scopes {
		for _, file := range scope.Agents {
			if file.Skip == nil {
				file.Source.Path = filepath.Join(volumeRoot, file.Source.Path)
				subjects = append(subjects, x.NewSubject(root.ResolveFile(file).AsCaller()))
			}
		}
	}
	return subjects, nil
}
