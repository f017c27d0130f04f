package opencode

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
)

func (r *scopeReader) newAgentID(name string) model.Subject {
	return model.Subject{Provider: model.ProviderOpenCode, Kind: model.KindAgent, Name: name, Scope: r.scope}
}

// getDefinitionName returns a file's path below the subdirectory of directory that contains it, without its extension.
func getDefinitionName(directory string, file *base.File) string {
	_, name, _ := strings.Cut(strings.TrimPrefix(file.FoundAt, directory+"/"), "/")
	return strings.TrimSuffix(name, ".md")
}

// readFrontmatter returns the fields of a Markdown file, and the problem for which OpenCode ignores them. It adds a
// frontmatter that is code to the modules.
func (r *scopeReader) readFrontmatter(file *base.File) (*source.Value, *model.Problem) {
	problem := file.Problem
	file.Problem = nil // the file loads without its fields
	if hasCodeFrontmatter(file.Text) {
		r.addModule("frontmatter", file)
		return nil, nil
	}
	if problem == nil {
		return file.Root, nil
	}
	// OpenCode accepts an unquoted colon in a top-level value. The replacement keeps all offsets.
	span := file.Frontmatter.Span
	var repaired strings.Builder
	for line := range strings.Lines(span.Text()) {
		key, value, isField := strings.Cut(line, ":")
		if isField && !strings.ContainsAny(key, " \t#") && strings.IndexAny(strings.TrimSpace(value), `"'`) != 0 {
			line = key + ":" + strings.ReplaceAll(value, ":", ";")
		}
		repaired.WriteString(line)
	}
	root, err := source.YAMLDialect{}.Parse(
		span.File,
		repaired.String(),
		func(offset int) int { return span.Start + offset },
	)
	if err != nil {
		return nil, problem
	}
	return root, nil
}

// readAgentFiles returns the agents in directory as a configuration.
func (r *scopeReader) readAgentFiles(directory string) *source.Value {
	agents := &source.Value{Kind: source.Map}
	for _, file := range slices.Concat(
		r.readDirectories(directory, "agent", "**/*.md", base.Markdown),
		r.readDirectories(directory, "mode", "*.md", base.Markdown),
	) {
		r.firstFile = cmp.Or(r.firstFile, file)
		root, problem := r.readFrontmatter(file)
		id := r.newAgentID(cmp.Or(root.Get("name").Str(), getDefinitionName(directory, file)))
		if problem != nil {
			r.loader.Report(
				"ignored-restriction",
				id,
				problem.Span,
				"OpenCode loads this agent without its frontmatter, and so without restrictions, because %s.",
				problem.Cause,
			)
		}
		r.checkDocument(id, validatePermissions(root), root)
		if !root.Is(source.Map) {
			root = &source.Value{Kind: source.Map, Span: file.LineAt(0)}
		}
		r.agentFiles[id.Name] = file
		field := source.Field{Key: id.Name, Span: file.LineAt(0), Value: root}
		agents = source.Merge(agents, &source.Value{Kind: source.Map, Span: field.Span, Fields: []source.Field{field}})
	}
	if len(agents.Fields) == 0 {
		return nil
	}
	return base.NewNestedValue("agent", agents)
}

func (r *scopeReader) addAgents() {
	table := compare.Table{
		compare.NewRow(compare.Delegated, "permission tools mode disable"),
		compare.NewRow(
			compare.Inert,
			`name description prompt model variant temperature top_p color hidden steps maxSteps
			options reasoningEffort reasoningSummary textVerbosity thinking`,
		),
	}
	for _, name := range slices.Sorted(maps.Keys(r.agentFiles)) {
		file, config := r.agentFiles[name], r.root.Get("agent").Get(name)
		agent := &base.Subject{
			Subject:     r.newAgentID(name),
			Access:      r.newAccess(name),
			File:        file,
			Description: config.Get("description").Str(),
			Body:        cmp.Or(file.Frontmatter.Body.Text(), config.Get("prompt").Str()),
			Model:       config.Get("model"),
			Settings:    []base.Settings{{Table: table, Root: config}},
		}
		if config.Get("disable").IsBool(true) {
			agent.Tools = nil
		}
		r.loader.Add(agent)
	}
}

// loadSkills adds the commands and skills. Their frontmatter grants nothing.
func (r *scopeReader) loadSkills(directory string) {
	const pattern = "**/SKILL.md"
	for _, file := range r.readDirectories(directory, "command", "**/*.md", base.Markdown) {
		r.firstFile = cmp.Or(r.firstFile, file)
		r.addSkill(file, getDefinitionName(directory, file))
	}
	files := r.readDirectories(directory, "skill", pattern, base.Markdown)
	r.firstFile = cmp.Or(r.firstFile, cmp.Or(files...))
	if r.firstFile == nil && !r.hasCodeSkill {
		return
	}
	names := r.root.Get("skills").Get("paths").Strings()
	for _, shared := range sharedDirectories {
		names = append(names, shared+"/skills")
	}
	for _, name := range names {
		files = append(files, r.loader.ReadDirectory(path.Join(r.scope, name), pattern, base.Markdown)...)
	}
	isAdded := map[*base.File]bool{}
	for _, file := range files {
		if !isAdded[file] {
			isAdded[file] = true
			r.addSkill(file, path.Base(path.Dir(file.FoundAt)))
		}
	}
}

func (r *scopeReader) addSkill(file *base.File, defaultName string) {
	root, _ := r.readFrontmatter(file)
	name := cmp.Or(root.Get("name").Str(), defaultName)
	body := file.Frontmatter.Body
	skill := &base.Subject{
		Kind:        model.KindSkill,
		Name:        name,
		Scope:       r.scope,
		File:        file,
		Description: root.Get("description").Str(),
		Body:        body.Text(),
		Programs:    listInjectedCommands(name, body.Text(), body),
	}
	if path.Base(file.FoundAt) != "SKILL.md" {
		skill.Settings = []base.Settings{
			newIncludeSettings(base.FindSubmatches(getReferenceExpression(), body.Text(), body)),
		}
	}
	r.loader.Add(skill)
}

// hasCodeFrontmatter does not use source.Frontmatter, because code needs no closing delimiter.
func hasCodeFrontmatter(text string) bool {
	opening, _, _ := strings.Cut(strings.TrimPrefix(text, model.BOM), "\n")
	language, isOpened := strings.CutPrefix(opening, "---")
	return isOpened && slices.Contains([]string{"js", "javascript"}, strings.ToLower(strings.TrimSpace(language)))
}

// listCodeScopes returns the directories with a shared skill whose frontmatter is code. Only OpenCode runs it, so it
// counts as OpenCode's configuration.
func listCodeScopes(loader *base.Loader) []string {
	var scopes []string
	for _, name := range sharedDirectories {
		for _, marker := range loader.FindMarkers(name) {
			if loader.ContainsFile(marker+"/skills", "SKILL.md", hasCodeFrontmatter) {
				scopes = append(scopes, path.Dir(marker))
			}
		}
	}
	return scopes
}
