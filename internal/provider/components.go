package provider

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/program/artifact"
	"agentgate/internal/secret"
	"agentgate/internal/shell"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// maxComponentTextLength bounds each text field of a component.
const maxComponentTextLength = 500

// ComponentList collects the components of a snapshot. It omits a definition that it already has, as when a nested
// session inherits one, so providers add outer scopes first.
type ComponentList struct {
	components []model.Component
	isAdded    map[componentKey]bool
	scriptUses map[scriptKey][]program.ArtifactUse
}

type componentKey struct {
	provider         model.Provider
	componentType    model.ComponentType
	name, purl, host string
	path             string
	offset           int
}

type scriptKey struct{ path, part string }

// ListComponents returns the components of every provider, sorted by location.
func (s *Snapshot) ListComponents() []model.Component {
	list := &ComponentList{isAdded: map[componentKey]bool{}, scriptUses: map[scriptKey][]program.ArtifactUse{}}
	for _, project := range s.Projects {
		project.AddComponents(list)
	}
	s.addLockedSkills(list)
	slices.SortStableFunc(list.components, model.Component.Compare)
	return list.components
}

// ListComponentGaps returns a message for each part of the tree in which ListComponents cannot find components.
func (s *Snapshot) ListComponentGaps() []string {
	gaps := map[string]bool{}
	for _, project := range s.Projects {
		contents := project.ListContents()
		for _, unreadable := range contents.Unreadable {
			gaps[display.Quote(unreadable.Subject.Name)+" cannot be read"] = true
		}
		for _, document := range contents.Documents {
			isDefinition := document.Subject.Kind == model.KindAgent || document.Subject.Kind == model.KindSkill
			if document.Fields == nil && !isDefinition && isStructuredFile(document.File.Path) {
				gaps[display.Quote(document.File.Path)+" does not parse"] = true
			}
		}
	}
	for _, lock := range s.skillLocks {
		if _, err := lock.listSkills(); err != nil {
			gaps[display.Quote(lock.file.Path)+" does not parse"] = true
		}
	}
	if s.IgnoredCount > 0 {
		gaps["policy ignores "+display.FormatCount(s.IgnoredCount, "path")] = true
	}
	if excluded := s.options.ExcludedProviders; len(excluded) > 0 {
		gaps["policy excludes "+display.QuoteAll(excluded, len(excluded))] = true
	}
	return slices.Sorted(maps.Keys(gaps))
}

// isStructuredFile omits YAML, because a workflow that does not parse is in Contents.Unreadable.
func isStructuredFile(filePath string) bool {
	_, extension, _ := strings.CutLast(filePath, ".")
	return shell.ContainsWord("json jsonc toml", extension)
}

// add takes a component with Subject, Type, Name and Definition. found is zero if it has no package.
func (l *ComponentList) add(component model.Component, found artifact.Artifact) {
	component.Span = cmp.Or(component.Span, component.Definition)
	if component.Span.IsZero() {
		return // managed settings have no file in the tree
	}
	if found.Spec != "" {
		purl := found.GetCanonicalURL()
		component.PURL, component.Version = purl.ToString(), purl.Version
		component.IsPinned = component.IsPinned || found.IsPinned || found.IsInstalled
	}
	component.Provider = component.Subject.Provider
	key := componentKey{
		provider: component.Provider, componentType: component.Type,
		name: component.Name, purl: component.PURL, host: component.Host,
		path: component.Span.File.Path, offset: component.Span.Start,
	}
	if l.isAdded[key] {
		return
	}
	l.isAdded[key] = true
	for _, text := range []*string{
		&component.Name, &component.PURL, &component.Version, &component.Host, &component.Command,
	} {
		*text = display.Truncate(display.Sanitize(*text), maxComponentTextLength)
	}
	location := component.Span.Location()
	component.Path, component.Line = location.Path, location.Line
	l.components = append(l.components, component)
}

// ProgramUse is a program that a subject starts without a prompt.
type ProgramUse struct {
	Kind model.ProgramKind
	Name string
	Span model.Span
	program.Definition
	Code program.Code
}

// AddProgram adds a component for each package that a program or its shell scripts run. An MCP server or a hook whose
// own command runs no package is a component too.
func (l *ComponentList) AddProgram(subject model.Subject, use ProgramUse) {
	component := model.Component{
		Subject: subject, Type: model.ComponentHook, Name: use.Name, Definition: use.Span, Command: use.MaskedLine(),
	}
	if use.Kind == model.ProgramMCPServer {
		component.Type = model.ComponentMCPServer
	}
	for _, file := range use.Code.Files {
		key := scriptKey{path: file.Path, part: file.Part}
		if l.scriptUses[key] == nil {
			l.scriptUses[key] = file.ListArtifactUses()
		}
		for _, found := range l.scriptUses[key] {
			inScript := component
			inScript.Span = found.Span
			l.add(inScript, found.Artifact)
		}
	}
	artifacts := use.ListArtifacts()
	component.Host = findHost(use.Definition, artifacts)
	for _, found := range artifacts {
		l.add(component, found)
	}
	isModule := use.Config.Get(program.ModuleKey) != nil
	if len(artifacts) == 0 && (use.Kind == model.ProgramMCPServer || use.Kind == model.ProgramHook || isModule) {
		// A server that is installed on each machine has whatever version is there.
		isLocal := len(use.Code.Files) > 0 || use.Kind != model.ProgramMCPServer
		component.IsPinned = isLocal && component.Host == "" && use.Config.Get("url") == nil
		l.add(component, artifact.Artifact{})
	}
}

// findHost returns the host of a program's URL, or else of the first URL in its arguments, as for a proxy or curl.
func findHost(definition program.Definition, artifacts []artifact.Artifact) string {
	if address := definition.Config.Get("url"); address != nil {
		return model.ParseHost(address.Str())
	}
	for _, word := range append(slices.Concat(definition.Calls()...), definition.Config.Get(program.BundleKey).Str()) {
		isPackage := slices.ContainsFunc(artifacts, func(found artifact.Artifact) bool { return found.Spec == word })
		if !isPackage && (strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://")) {
			return model.ParseHost(word)
		}
	}
	return ""
}

// AddPlugin adds a plugin. origin is the `source` of its entry in a marketplace, or else that of the marketplace. It is
// nil if neither is in the tree.
func (l *ComponentList) AddPlugin(subject model.Subject, name string, span model.Span, origin *source.Value) {
	component := model.Component{Subject: subject, Type: model.ComponentPlugin, Name: name, Definition: span}
	reference := cmp.Or(origin.Get("sha").Str(), origin.Get("ref").Str())
	address := cmp.Or(origin.Get("repo").Str(), origin.Get("url").Str(), origin.Get("source").Str(), origin.Str())
	var found artifact.Artifact
	switch {
	case origin.Get("source").Str() == "pip":
		found, _ = artifact.Find([]string{"uvx", formatPackageSpec(origin)})
	case origin.Get("package") != nil:
		found, _ = artifact.ParseNPM(formatPackageSpec(origin))
	case origin.Get("repo") != nil || strings.Contains(address, ":") || origin.Get("url") != nil:
		found = artifact.ParseSource(address, reference)
		if strings.Contains(address, "://") {
			component.Host = model.ParseHost(address)
		}
	default:
		directory := cmp.Or(origin.Get("path").Str(), origin.Str())
		component.Command = secret.Mask(directory)
		component.IsPinned = directory != "" && !strings.ContainsAny(directory[:1], "/~$")
	}
	l.add(component, found)
}

func formatPackageSpec(origin *source.Value) string {
	return strings.TrimSuffix(origin.Get("package").Str()+"@"+origin.Get("version").Str(), "@")
}

// AddNPMPlugin adds a plugin whose name is an argument of `npm install`, or a path.
func (l *ComponentList) AddNPMPlugin(subject model.Subject, spec *source.Value) {
	component := model.Component{Subject: subject, Type: model.ComponentPlugin, Definition: spec.Span}
	found, _ := artifact.ParseNPM(spec.Text)
	component.Name = secret.Mask(cmp.Or(found.Name, spec.Text))
	l.add(component, found)
}

// AddJob adds the action that starts a job's agent, or the npm package of its command line.
func (l *ComponentList) AddJob(subject model.Subject, job *workflow.Job, adapter *workflow.Adapter) {
	component := model.Component{Subject: subject, Type: model.ComponentAction, Name: job.Name, Definition: job.Span}
	var found artifact.Artifact
	switch {
	case job.Action == "":
		found, component.Span = findAgentPackage(job, adapter)
	case strings.ContainsAny(job.Action[:1], ".$"):
		component.IsPinned = true
	default:
		found = artifact.ParseSource(job.Action, "")
	}
	component.Command = secret.Mask(cmp.Or(job.Action, found.Spec))
	l.add(component, found)
}

// findAgentPackage returns the last package of the agent that job's step or an earlier one runs or installs.
func findAgentPackage(job *workflow.Job, adapter *workflow.Adapter) (found artifact.Artifact, span model.Span) {
	if job.Step == nil {
		return found, span
	}
	for _, step := range append(slices.Clone(job.Step.ListEarlier()), job.Step) {
		script := step.Interpolate(step.Value.Get("run"))
		for _, words := range shell.ListCommands(script.Text) {
			isInstall := slices.ContainsFunc(words, func(word string) bool {
				return shell.ContainsWord("npm pnpm yarn bun npx bunx pnpx", word)
			})
			for _, word := range words {
				if isInstall && adapter.IsProgram(word) {
					found, _ = artifact.ParseNPM(word)
					span = script.Slice(word).Span
					break
				}
			}
		}
	}
	return found, span
}
