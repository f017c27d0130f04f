package diff

import (
	"cmp"
	"slices"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/xslices"
)

// comparePlugin fills in the change of a plugin itself. Its agents and skills have changes of their own.
func (c *comparison) comparePlugin(pair scopePair, change *model.Change) {
	if pair.head.Plugin == "" {
		return // The scope only holds the unreadable places of a plugin that does not load.
	}
	change.Status = pair.status
	change.SetPreviousIdentity(pair.base.Plugin, pair.base.Dir)
	change.Path = cmp.Or(pair.head.Manifest, pair.base.Manifest, change.Path)
	// A session that enables the plugin shows the guards that it loses with it.
	if pair.status == model.StatusRemoved {
		return
	}
	change.AddGrants(c.compareMainAgent(pair, change))
	change.AddGrants(c.compareSettings(pair))
	change.AddGrants(
		c.compareServers(
			model.ProgramLanguageServer,
			pair.base.PluginLanguageServers(),
			pair.head.PluginLanguageServers(),
		),
	)
	change.AddGrants(c.compareServers(model.ProgramMonitor, pair.base.PluginMonitors(), pair.head.PluginMonitors()))
	change.AddGrants(c.compareExecutables(pair.base.Executables, pair.head.Executables))
	change.AddGrants(listDependencyGrants(pair))
	change.AddGrants(c.listPluginFieldGrants(pair))
	change.AddGrants(c.listRenamedServerGrants(pair))
}

// listDependencyGrants returns the other plugins that are newly installed together with this one, or in
// another version.
func listDependencyGrants(pair scopePair) []model.Grant {
	known := xslices.IndexBy(pair.base.Dependencies, settings.FormatDependencyName)
	var grants []model.Grant
	for _, dependency := range pair.head.Dependencies {
		name := settings.FormatDependencyName(dependency)
		key := "dependency " + name
		var edits []model.Edit
		if previous := known[name]; previous != nil {
			edits, _ = compare.ListFieldEdits("", previous, dependency)
			edits = slices.DeleteFunc(edits, func(edit model.Edit) bool {
				return edit.Part == "name" || edit.Part == "marketplace"
			})
			if len(edits) == 0 {
				continue
			}
			key += " " + dependency.Canonical()
		}
		grants = append(grants, model.Grant{
			Kind:       model.GrantSetting,
			Key:        key,
			Edits:      edits,
			Label:      compare.FormatLabel("plugin " + name),
			Capability: model.RiskyCapabilities,
			Setting:    "dependencies",
			Plugin:     compare.FormatLabel(name),
			Summary:    "installs the plugin " + display.Quote(name) + " along with itself",
			Cause:      model.NewCause(dependency.Span),
		})
	}
	return grants
}

func (c *comparison) compareExecutables(before, after []discovery.Executable) []model.Grant {
	old := xslices.IndexBy(before, func(executable discovery.Executable) string { return executable.Name })
	var grants []model.Grant
	for _, executable := range after {
		previous, existed := old[executable.Name]
		// An executable runs only when it is called, so an application's launcher is not compared either.
		isApplication := previous.Code.Application != "" && executable.Code.Application != ""
		if isApplication || existed && !compare.RunsOtherCode(previous.Code, executable.Code) {
			continue
		}
		grant := model.Grant{
			Kind:       model.GrantProgram,
			Key:        model.Digest(executable.Name, executable.Code.Version),
			Label:      compare.FormatLabel("executable " + executable.Name),
			Capability: model.CapabilityShell,
			Program: &model.Program{
				Kind:    model.ProgramExecutable,
				Name:    compare.FormatLabel(executable.Name),
				Command: compare.FormatLabel(executable.Path),
			},
			Summary: "adds the command " + display.Quote(executable.Name) + " to the shell's PATH",
			Cause:   model.Cause{Location: model.Location{Path: executable.Path, Line: 1}},
		}
		if existed {
			grant.Summary = "changes the command " + display.Quote(
				executable.Name,
			) + " that it adds to the shell's PATH"
			c.AddDifference(&grant, &compare.Program{Code: previous.Code}, &compare.Program{Code: executable.Code})
		}
		grants = append(grants, grant)
	}
	return grants
}
