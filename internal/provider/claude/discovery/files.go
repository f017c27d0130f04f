package discovery

import (
	"maps"
	"path"
	"slices"

	"agentgate/internal/model"
)

// ListFiles returns the configuration files that were read.
func (s *Snapshot) ListFiles() []model.ConfigFile {
	var files []model.ConfigFile
	add := func(file *model.File, foundAt string, problem *model.Problem, subject model.Subject) {
		files = append(files, model.ConfigFile{File: file, FoundAt: foundAt, Subject: subject, Problem: problem})
	}
	addOther := func(file *model.File) { add(file, file.Path, nil, model.Subject{}) }
	for _, scope := range s.Scopes {
		for _, agent := range scope.Agents {
			subject := model.Subject{Kind: model.KindAgent, Name: agent.Name, Scope: scope.Dir}
			add(agent.Source, agent.FoundAt, agent.DescribeSkip(), subject)
		}
		for _, skill := range scope.Skills {
			subject := model.Subject{Kind: model.KindSkill, Name: skill.Name, Scope: scope.Dir}
			add(skill.Source, skill.FoundAt, skill.Skip, subject)
		}
		for _, file := range scope.Settings {
			add(file.Source, file.At, file.Problem, model.Subject{})
		}
		if scope.StrayHooks != nil {
			addOther(scope.StrayHooks)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(s.MCP)) {
		add(s.MCP[dir].Source, path.Join(dir, mcpFile), s.MCP[dir].Problem, model.Subject{})
	}
	for _, document := range s.Manifests {
		add(document.Source, document.Source.Path, document.Problem, model.Subject{})
	}
	for _, job := range s.Jobs {
		addOther(job.Span.File)
		for _, trigger := range job.Triggers {
			addOther(trigger.Span.File) // the job's step may be in another file
		}
	}
	for _, unreadable := range s.UnreadableWorkflows {
		addOther(unreadable.Source)
	}
	return files
}
