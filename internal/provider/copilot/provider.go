// Package copilot reviews the configuration of GitHub Copilot: its CLI, its cloud agent and agentic workflows.
package copilot

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/base"
)

// configurationPaths lists the files that show that a repository uses Copilot.
const configurationPaths = `.github/copilot .github/agents .github/hooks .github/skills .github/extensions
	.github/mcp.json .github/lsp.json .github/copilot-instructions.md .github/instructions`

// New returns the provider.
func New() *base.Provider {
	return &base.Provider{
		ID:               model.ProviderCopilot,
		Version:          "1.0.102",
		MarkerNames:      []string{".github", ".mcp.json"},
		Conventions:      program.Conventions{ConfigDirectory: ".github", PluginRootVariable: "CLAUDE_PLUGIN_ROOT"},
		ProjectVariables: []string{"CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR"},
		SharedPatterns:   []string{".claude/**", ".agents/**", ".mcp.json"},
		LoadSubjects:     loadSubjects,
		ListSchemas:      listSchemas,
		NewDefaultAccess: newDefaultAccess,
		ModeNames:        []string{modeDefault, modeAllTools, modeAll},
		ApplyMode: func(access base.Access, mode string) base.Access {
			setMode(&access, mode, model.Span{})
			return access
		},
	}
}

func newDefaultAccess() base.Access {
	return base.Access{
		Tools: base.NewTools(model.Span{},
			"Bash", "Read", "Write", "Edit", "Grep", "Glob", "Agent", "Skill", "WebFetch", "WebSearch"),
		Mode:      base.Mode{Name: modeDefault},
		Evaluator: &evaluator{},
	}
}

// loader is the state of one load.
type loader struct {
	*base.Loader
	// settings holds the root's settings files, in order of increasing precedence.
	settings []*base.File
	// pluginRoots holds the directories of the enabled plugins that are in the repository.
	pluginRoots []string
	// agents holds the agents of the root, by name.
	agents map[string]*base.Subject
}

func loadSubjects(files *base.Loader) {
	l := &loader{Loader: files, agents: map[string]*base.Subject{}}
	jobs := l.ReadJobs(&adapter, configureJob)
	scopes := slices.DeleteFunc(l.ListScopes(".github"), func(scope string) bool {
		return !l.HasAny(scope, configurationPaths)
	})
	if len(scopes)+len(jobs) > 0 || l.HasAny(".", setupStepsPaths) {
		l.loadSessions()
		for _, scope := range slices.Compact(append([]string{"."}, scopes...)) {
			l.loadDefinitions(scope)
		}
	}
	for _, job := range jobs {
		l.addJob(job)
	}
	l.loadSetupSteps()
	l.loadAgenticWorkflows()
}
