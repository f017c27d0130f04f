package gemini

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

const (
	inertAgentKeys     = "name description display_name model temperature max_turns timeout_mins"
	delegatedAgentKeys = "tools mcp_servers mcpServers"
	// foreignTools lists the names from Claude Code that Gemini CLI does not have.
	foreignTools = "Bash Read Write Edit MultiEdit Glob Grep WebFetch WebSearch Task Agent TodoWrite"
)

func loadAgents(loader *base.Loader, scope string) {
	table := compare.Table{
		compare.NewRow(compare.Inert, inertAgentKeys+" kind=local"),
		compare.NewRow(compare.Delegated, delegatedAgentKeys),
	}
	session := loader.GetSession(scope)
	for _, file := range loader.ReadDirectory(path.Join(scope, configDirectory, "agents"), "[!_]*.md", base.Markdown) {
		root := file.Root
		if root.Is(source.List) {
			root = base.NewNestedValue("remote_agents", root)
		}
		name := cmp.Or(root.Get("name").Str(), strings.TrimSuffix(path.Base(file.FoundAt), ".md"))
		id := model.Subject{Provider: model.ProviderGemini, Kind: model.KindAgent, Name: name, Scope: scope}
		if file.Problem = cmp.Or(file.Problem, validateAgent(file)); file.Problem != nil {
			file.Subject = id
			if !file.Frontmatter.Span.IsZero() {
				loader.Report("not-loaded", id, file.Problem.Span,
					"Gemini CLI does not load this agent, because %s.", file.Problem.Cause)
			}
			continue
		}
		servers := cmp.Or(root.Get("mcp_servers"), root.Get("mcpServers"))
		decider := *getEvaluator(session.Access)
		decider.registeredTools = selectTools(decider.registeredTools, root.Get("tools"), session.File.GetRoot())
		decider.addServers(servers) // `tools` does not apply to them
		access := session.Access
		access.Evaluator = &decider
		loader.Add(&base.Subject{
			Subject:     id,
			Access:      applyMode(access, decider.Mode),
			File:        file,
			Description: root.Get("description").Str(),
			Body:        file.Frontmatter.Body.Text(),
			Model:       root.Get("model"),
			Programs:    listServers(servers),
			Settings:    []base.Settings{{Table: table, Root: root}},
		})
	}
}

// selectTools returns the part of available that an agent's `tools` list selects.
func selectTools(available []base.Tool, list, settings *source.Value) []base.Tool {
	available = slices.DeleteFunc(slices.Clone(available), func(tool base.Tool) bool { return tool.Name == "Agent" })
	if !list.Is(source.List) {
		return available
	}
	var selected []base.Tool
	isSelected := map[string]bool{}
	for _, entry := range list.Elements() {
		pattern := convertToolName(entry.Text, settings.Get("mcpServers"))
		for _, tool := range available {
			name := tool.Name
			if model.MatchGlob(tool.Name, pattern) {
				name = pattern
			}
			if model.MatchGlob(pattern, name) && !isSelected[name] {
				isSelected[name] = true
				selected = append(selected, base.Tool{Name: name, Span: entry.Span})
			}
		}
	}
	return selected
}

func validateAgent(file *base.File) *model.Problem {
	root := file.Root
	if root == nil {
		return model.NewProblem(file.LineAt(0), "it has no frontmatter")
	}
	// A remote agent has other keys, each of which is a grant.
	if root.Get("kind").Str() == "remote" || cmp.Or(root.Get("agent_card_url"), root.Get("agent_card_json")) != nil {
		return nil
	}
	for _, entry := range root.Entries() {
		if !shell.ContainsWord(inertAgentKeys+" kind "+delegatedAgentKeys, entry.Key) {
			return model.NewProblem(entry.Span, "%s is not a key of an agent", display.Quote(entry.Key))
		}
	}
	if tools := root.Get("tools"); tools.Is(source.String) {
		return model.NewProblem(tools.Span, "`tools` must be a list")
	}
	for _, entry := range root.Get("tools").Elements() {
		if strings.Contains(entry.Text, "(") || shell.ContainsWord(foreignTools, entry.Text) {
			return model.NewProblem(entry.Span, "%s is not the name of one of its tools", display.Quote(entry.Text))
		}
	}
	return nil
}

// getInjectionExpression matches !{COMMAND}. If braces nest deeply in COMMAND, the rest of the prompt stands for it.
var getInjectionExpression = lazy.Regexp(`!\{((?:[^{}]|\{[^{}]*\}|\{\{[^{}]*\}\})*(?:\{(?s:.*))?)`)

// loadSkills adds the skills, whose frontmatter grants nothing, and the custom commands.
func loadSkills(loader *base.Loader, scope string) {
	for _, directory := range []string{configDirectory, ".agents"} {
		for _, file := range loader.ReadDirectory(path.Join(scope, directory, "skills"), "*/SKILL.md", base.Markdown) {
			file.Problem = nil // the skill may still load
			loader.Add(base.NewSkill(scope, file))
		}
	}
	directory := path.Join(scope, configDirectory, "commands")
	for _, file := range loader.ReadDirectory(directory, "**/*.toml", base.TOML) {
		prompt := file.GetRoot().Get("prompt")
		if prompt == nil {
			continue
		}
		command := &base.Subject{
			Kind:        model.KindSkill,
			Name:        strings.TrimSuffix(strings.TrimPrefix(file.FoundAt, directory+"/"), ".toml"),
			Scope:       scope,
			File:        file,
			Description: file.Root.Get("description").Str(),
			Body:        prompt.Text,
		}
		for _, line := range base.FindSubmatches(getInjectionExpression(), prompt.Text, prompt.Span) {
			command.Programs = append(
				command.Programs,
				base.NewProgram(model.ProgramInjectedCommand, command.Name, line),
			)
		}
		loader.Add(command)
	}
}
