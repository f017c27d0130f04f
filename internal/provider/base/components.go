package base

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/source"
)

// AddComponents implements provider.Project.
func (p *Project) AddComponents(list *provider.ComponentList) {
	subjects := p.listSubjects()
	slices.SortStableFunc(subjects, func(a, b *Subject) int {
		isSessionFirst := model.CompareTrueFirst(a.Kind == model.KindSession, b.Kind == model.KindSession)
		return cmp.Or(isSessionFirst, compareDirectories(a.Scope, b.Scope))
	})
	for _, subject := range subjects {
		for _, each := range subject.Programs {
			list.AddProgram(subject.Subject, provider.ProgramUse{
				Kind: each.Kind, Name: each.Name, Span: each.Span, Definition: each.Definition, Code: each.Code,
			})
		}
		for _, plugin := range subject.Plugins {
			subject.addPluginComponent(list, plugin)
		}
		if subject.Job != nil {
			list.AddJob(subject.Subject, subject.Job, subject.Adapter)
		}
	}
}

func (s *Subject) addPluginComponent(list *provider.ComponentList, plugin source.Field) {
	// A list is a package and its options.
	if spec := cmp.Or(append(slices.Clone(plugin.Value.Elements()), plugin.Value)...); spec.Is(source.String) {
		list.AddNPMPlugin(s.Subject, spec)
		return
	}
	_, marketplace, _ := strings.Cut(plugin.Key, "@")
	list.AddPlugin(
		s.Subject,
		plugin.Key,
		plugin.Span,
		cmp.Or(s.PluginOrigins[plugin.Key], s.PluginOrigins[marketplace]),
	)
}
