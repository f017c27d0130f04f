package codex

import (
	"cmp"
	"path"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// ignoredAgentKeys lists the keys that are valid in an agent's file, and for which the session's values apply.
const ignoredAgentKeys = "sandbox_mode approval_policy mcp_servers"

// foreignAgentKeys lists keys of other agents' formats. Codex rejects them, like every key that it does not know.
const foreignAgentKeys = `allowed_tools allowed-tools allowedTools disallowed_tools disallowedTools permission_mode
	permissionMode prompt system_prompt color readonly read_only sandbox`

func loadAgents(loader *base.Loader, scope string, config *source.Value) {
	directory := path.Join(scope, configDirectory)
	files := loader.ReadDirectory(path.Join(directory, "agents"), "**/*.toml", base.TOML)
	// A role in config.toml supplies the name and the description of the file that it refers to.
	isDeclared := map[*base.File]bool{}
	for _, role := range config.Get("agents").Entries() {
		if name := role.Value.Get("config_file").Str(); name != "" {
			if file := loader.ReadFile(path.Join(directory, name), base.TOML); file != nil {
				isDeclared[file] = true
				addAgent(loader, scope, file, role.Key)
			}
		}
	}
	for _, file := range files {
		if !isDeclared[file] {
			addAgent(loader, scope, file, "")
		}
	}
}

func addAgent(loader *base.Loader, scope string, file *base.File, roleName string) {
	root := file.Root
	name := cmp.Or(root.Get("name").Str(), roleName, strings.TrimSuffix(path.Base(file.FoundAt), ".toml"))
	id := model.Subject{Provider: model.ProviderCodex, Kind: model.KindAgent, Name: name, Scope: scope}
	if file.Problem = cmp.Or(file.Problem, validateAgent(file, roleName != "")); file.Problem != nil {
		file.Subject = id
		loader.Report(
			"not-loaded",
			id,
			file.Problem.Span,
			"Codex does not load this agent, because %s.",
			file.Problem.Cause,
		)
		return
	}
	session := loader.GetSession(scope)
	agent := &base.Subject{
		Subject:     id,
		Access:      session.Clone(),
		File:        file,
		Description: root.Get("description").Str(),
		Body:        root.Get("developer_instructions").Str(),
		Model:       root.Get("model"),
	}
	if root.Get("features").Get("shell_tool").IsBool(false) {
		agent.RemoveTools("Bash", "Read")
	}
	// The delegated keys of the session's table have no comparer here, so only those known to be ignored are inert.
	table := compare.Table{
		compare.NewRow(compare.Inert, "name description nickname_candidates features.shell_tool "+ignoredAgentKeys),
		compare.NewRow(compare.Grants, "hooks web_search=live default_permissions sandbox_workspace_write permissions"),
	}
	agent.Settings = []base.Settings{{Table: append(table, newConfigTable()...), Root: root}}
	checkAgent(loader, agent, getEvaluator(session.Access))
	loader.Add(agent)
}

func validateAgent(file *base.File, isDeclared bool) *model.Problem {
	for _, entry := range file.Root.Entries() {
		if shell.ContainsWord(foreignAgentKeys, entry.Key) || entry.Key == "tools" && !entry.Value.Is(source.Map) {
			return model.NewProblem(entry.Span, "%s is not a key of an agent", display.Quote(entry.Key))
		}
	}
	for _, key := range []string{"name", "description", "developer_instructions"} {
		if !isDeclared && strings.TrimSpace(file.Root.Get(key).Str()) == "" {
			return model.NewProblem(file.LineAt(0), "it has no `%s`", key)
		}
	}
	return nil
}

func addBuiltInAgents(loader *base.Loader) {
	access := loader.GetSession(".").Access
	for _, name := range []string{"default", "explorer", "worker"} {
		loader.Add(&base.Subject{Kind: model.KindAgent, Name: name, Scope: ".", Access: access, IsBuiltIn: true})
	}
}

// loadSkills adds the skills in one directory of a scope. Their frontmatter grants nothing, but Codex installs the MCP
// servers that they depend on.
func loadSkills(loader *base.Loader, scope, directory string) {
	directory = path.Join(scope, directory, "skills")
	metadata := map[string]*source.Value{} // by the skill's directory
	for _, file := range loader.ReadDirectory(directory, "**/agents/openai.yaml", base.YAML) {
		metadata[path.Dir(path.Dir(file.FoundAt))] = file.GetRoot()
	}
	for _, file := range loader.ReadDirectory(directory, "**/SKILL.md", base.Markdown) {
		file.Problem = nil // Codex repairs some invalid frontmatter, so the skill may still load
		skillDirectory := path.Dir(file.FoundAt)
		skill := base.NewSkill(scope, file)
		for _, dependency := range metadata[skillDirectory].Get("dependencies").Get("tools").Elements() {
			if strings.EqualFold(dependency.Get("type").Str(), "mcp") &&
				cmp.Or(dependency.Get("url"), dependency.Get("command")) != nil {
				skill.Programs = append(
					skill.Programs,
					base.NewProgram(model.ProgramMCPServer, dependency.Get("value").Str(), dependency),
				)
			}
		}
		loader.Add(skill)
	}
}
