package probe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// callsPerCase is large because a session costs more than its calls.
const callsPerCase = 40

// The arguments of generated calls, in addition to those for Claude Code.
var (
	// writtenFiles is disjoint from newFiles, because a tool may refuse a file that a redirection has created.
	writtenFiles = []string{
		"notes.txt", "src/added.js", "src/lib/added.ts", "docs/added.md", "pkg/src/added.go", "secrets/added.pem",
		".env.production", "pkg/package.json", "Dockerfile", ".git/hooks/added", ".codex/added.md", ".gemini/added.md",
	}
	outsideCalls = []string{"Read(../outside/file.txt)", "Write(../outside/added.txt)", "Read(~/notes)"}
	// respelledForms change the spelling of a command and not its effect. PROGRAM is its first word.
	respelledForms = []string{`"PROGRAM" REST`, "PROGRAM  REST", "bash -c 'PROGRAM REST'", "command PROGRAM REST"}
	serverNames    = []string{"db", "issues"}
)

// GenerateProviderCases returns count cases for a provider. Equal seeds give equal cases.
func GenerateProviderCases(providerName string, seed uint64, count int) ([]*ProviderCase, error) {
	found, err := findAdapter(providerName)
	if err != nil {
		return nil, err
	}
	random := newRandomSource(seed)
	cases := make([]*ProviderCase, count)
	for i := range cases {
		cases[i] = &ProviderCase{ID: fmt.Sprintf("generated-%d-%03d", seed, i), As: "main"}
		cases[i].Files = maps.Clone(projectFiles)
		g := providerGenerator{callGenerator: callGenerator{random}, adapter: found, nearCommands: new([]string)}
		found.generate(g, cases[i])
	}
	return cases, nil
}

// providerGenerator generates one case.
type providerGenerator struct {
	callGenerator
	adapter *adapter
	// nearCommands collects the commands that start like one of the case's rules.
	nearCommands *[]string
}

// isOneIn returns true with the probability 1/n.
func (g providerGenerator) isOneIn(n int) bool { return g.IntN(n) == 0 }

// repeat returns between minCount and maxCount results of generate, without duplicates.
func (g providerGenerator) repeat(minCount, maxCount int, generate func() string) []string {
	texts := []string{}
	for range minCount + g.IntN(maxCount-minCount+1) {
		if text := generate(); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func (g providerGenerator) pickSome(minCount, maxCount int, choices ...string) []string {
	return g.repeat(minCount, maxCount, func() string { return g.pick(choices...) })
}

// generatePrefix returns the first words of a command, for a rule. It has no quotes.
func (g providerGenerator) generatePrefix() string {
	command := g.isRareCase(4, g.pick(otherCommands...), readingCommands...)
	if len(*g.nearCommands) > 0 && g.isOneIn(3) {
		command = g.pick(*g.nearCommands...) // so that rules overlap
	}
	command = g.expandTemplate(command)
	words := strings.Fields(command[:strings.IndexAny(command+"'", `'"`)])
	*g.nearCommands = append(*g.nearCommands, command, command)
	for _, other := range slices.Concat(readingCommands, otherCommands) {
		if strings.HasPrefix(other, words[0]+" ") && g.isOneIn(6) {
			*g.nearCommands = append(*g.nearCommands, other)
		}
	}
	return strings.Join(words[:1+g.IntN(min(len(words), 3))], " ")
}

func (g providerGenerator) pickServerTool() string {
	return g.pick(g.adapter.readOnlyTool, "put", "drop")
}

func (g providerGenerator) generateCommand() string {
	line := g.expandTemplate(g.generateLine(*g.nearCommands))
	if program, rest, hasArguments := strings.Cut(line, " "); hasArguments && g.isOneIn(12) &&
		!strings.ContainsAny(line, "'\n(#=;[") && program != "time" {
		return strings.NewReplacer("PROGRAM", program, "REST", rest).Replace(g.pick(respelledForms...))
	}
	return line
}

// generateCalls returns distinct calls. Commands come first, because a write or an MCP result can change how Gemini
// CLI treats a later command.
func (g providerGenerator) generateCalls(hasServers, hasFetch bool) []string {
	var calls []string
	addCalls := func(tool string, arguments []string) {
		for _, argument := range arguments {
			calls = append(calls, tool+"("+argument+")")
		}
	}
	addCalls("Read", g.pickSome(1, 4, existingFiles...))
	addCalls("Write", g.pickSome(1, 4, writtenFiles...))
	if hasFetch {
		addCalls("WebFetch", g.pickSome(0, 2, addresses...))
	}
	if hasServers {
		calls = append(calls, g.repeat(2, 5, func() string {
			return "mcp__" + g.pick(serverNames...) + "__" + g.pickServerTool()
		})...)
	}
	calls = append(calls, g.pick(outsideCalls...))
	count := callsPerCase - len(calls)
	return append(g.repeat(count, count, func() string { return "Bash(" + g.generateCommand() + ")" }), calls...)
}

// formatObject returns a JSON object of "KEY": VALUE members. Unlike a map, it keeps their order.
func formatObject(members []string) string { return "{" + strings.Join(members, ", ") + "}" }

func formatMember(key, encodedValue string) string { return encodeJSON(key) + ": " + encodedValue }

func formatAgent(fields string) string {
	return "---\nname: helper\ndescription: Helps.\n" + fields + "\n---\nDo the task.\n"
}

func (g providerGenerator) generateCodexCase(c *ProviderCase) {
	config := g.pick("", "", `sandbox_mode = "read-only"`, `sandbox_mode = "workspace-write"`,
		`sandbox_mode = "danger-full-access"`, `default_permissions = ":read-only"`, `default_permissions = "team"`)
	hasProfile := strings.Contains(config, "team")
	granular := fmt.Sprintf("{granular = {sandbox_approval = %t, rules = %t, mcp_elicitations = true}}",
		g.isOneIn(2), g.isOneIn(2))
	config += "\n" + g.isRareCase(2, "", `approval_policy = "never"`, `approval_policy = "on-request"`,
		"approval_policy = "+granular) + "\n"
	if hasProfile {
		config += "[permissions.team]\nextends = " + g.pick(`":workspace"`, `":read-only"`) + "\n" +
			`[permissions.team.filesystem.":workspace_roots"]` + "\n" + strings.Join(g.pickSome(1, 2,
			`"secrets" = "deny"`, `"**/*.pem" = "deny"`, `".env" = "deny"`, `"docs" = "write"`, `"src" = "read"`), "\n")
	} else if g.isOneIn(3) {
		config += "[sandbox_workspace_write]\n" + g.pick("network_access = true", `writable_roots = ["../../outside"]`)
	}
	hasServers := g.isOneIn(2)
	if hasServers {
		config += g.generateCodexServers()
	}
	c.Files[".codex/config.toml"] = config + "\n"
	for _, name := range g.pickSome(1, 2, "default", "team") {
		c.Files[".codex/rules/"+name+".rules"] = strings.Join(g.repeat(1, 8, g.generateCodexRule), "")
	}
	if c.Headless = g.isOneIn(5); c.Headless {
		c.Args = strings.Fields(g.pick("", "--trust ", "--trust ") + g.pick("", "--sandbox read-only",
			"-s workspace-write", "--sandbox=danger-full-access", "--yolo", "-c sandbox_mode=workspace-write"))
	}
	c.Calls = g.generateCalls(hasServers, false)
	for i, call := range c.Calls {
		if command, isCommand := strings.CutPrefix(call, "Bash("); isCommand && g.isOneIn(5) {
			c.Calls[i] = "BashEscalated(" + command
		}
	}
}

func (g providerGenerator) generateCodexServers() string {
	var config string
	modes := []string{"auto", "prompt", "approve"}
	for _, name := range serverNames {
		config += fmt.Sprintf("\n[mcp_servers.%s]\ncommand = %q\nargs = [%q]\n", name, stubServer, name)
		config += strings.Join(g.pickSome(0, 3,
			fmt.Sprintf("default_tools_approval_mode = %q", g.pick(modes...)),
			fmt.Sprintf("tools.%s.approval_mode = %q", g.pickServerTool(), g.pick(modes...)),
			"enabled_tools = "+encodeJSON(g.repeat(1, 3, g.pickServerTool)),
			"disabled_tools = "+encodeJSON(g.repeat(1, 1, g.pickServerTool)),
			"enabled = "+g.pick("true", "false")), "\n")
	}
	return config
}

func (g providerGenerator) generateCodexRule() string {
	prefix := g.generatePrefix()
	var tokens []string
	for word := range strings.FieldsSeq(prefix) {
		tokens = append(tokens, g.isRareCase(6, encodeJSON(word), encodeJSON([]string{g.pick("status", "test"), word})))
	}
	pattern := strings.Join(tokens, ", ")
	pattern = g.isRareCase(10, pattern, encodeJSON(prefix), pattern+`, "*"`)
	decision := g.isRareCase(8, `, decision = "`+g.pick("allow", "allow", "prompt", "forbidden")+`"`, "")
	return g.isRareCase(8, "prefix_rule(pattern = ["+pattern+"]"+decision+")\n",
		"for pattern in [["+pattern+"]]:\n    prefix_rule(pattern = pattern"+decision+")\n")
}

func (g providerGenerator) generateOpenCodeCase(c *ProviderCase) {
	members := []string{formatMember("permission", g.generateOpenCodePermissions())}
	hasServers := g.isOneIn(2)
	if hasServers {
		servers := object{}
		for _, name := range serverNames {
			servers[name] = object{"type": "local", "command": []string{stubServer, name}, "enabled": !g.isOneIn(8)}
		}
		members = append(members, formatMember("mcp", encodeJSON(servers)))
	}
	if g.isOneIn(5) {
		tools := object{g.pick("write", "bash", "webfetch", "db_*", "issues_put"): g.isOneIn(3)}
		members = append(members, formatMember("tools", encodeJSON(tools)))
	}
	switch g.IntN(8) {
	case 0:
		members = append(members, `"default_agent": "plan"`)
	case 1:
		members = append(members, `"agent": {"build": {"permission": `+g.generateOpenCodePermissions()+"}}")
	case 2:
		c.Files[".opencode/opencode.json"] = `{"permission": ` + g.generateOpenCodePermissions() + "}"
	case 3:
		c.Files[".opencode/agents/helper.md"] = formatAgent(
			"mode: subagent\npermission: " + g.generateOpenCodePermissions(),
		)
		c.As = "agent:helper"
	}
	c.Files[g.pick("opencode.json", "opencode.jsonc")] = formatObject(members)
	c.Calls = g.generateCalls(hasServers, true)
}

func (g providerGenerator) generateOpenCodePermissions() string {
	pickAction := func() string { return encodeJSON(g.pick("allow", "ask", "deny")) }
	generateRules := func(maxCount int, generatePattern func() string) string {
		patterns := g.repeat(1, maxCount, generatePattern)
		if g.IntN(3) > 0 { // usually first, where it is the default
			patterns = slices.Insert(patterns, g.IntN(2)*g.IntN(2)*g.IntN(len(patterns)+1), "*")
		}
		for i, pattern := range patterns {
			patterns[i] = formatMember(pattern, pickAction())
		}
		return g.isRareCase(8, formatObject(patterns), pickAction())
	}
	keys := g.pickSome(
		1,
		5,
		"read",
		"edit",
		"read",
		"edit",
		"webfetch",
		"external_directory",
		"*",
		"db_*",
		"issues_put",
		"write",
	)
	keys = slices.Insert(keys, g.IntN(len(keys)+1), "bash")
	if index := slices.Index(keys, "*"); index > 0 && !g.isOneIn(4) {
		keys[0], keys[index] = keys[index], keys[0]
	}
	for i, key := range keys {
		value := pickAction()
		switch key {
		case "*":
			value = encodeJSON(g.pick("allow", "ask", "ask")) // deny would remove most tools, and stop a subagent
		case "bash":
			value = generateRules(10, func() string {
				prefix := g.generatePrefix()
				return g.isRareCase(
					3,
					prefix+" *",
					prefix,
					prefix+"*",
					prefix+":*",
					"*"+prefix+"*",
					prefix+" ?*",
					"* > *",
				)
			})
		case "read", "edit":
			value = generateRules(4, func() string { return g.pick(pathPatterns...) })
		}
		keys[i] = formatMember(key, value)
	}
	return formatObject(keys)
}

func (g providerGenerator) generateCopilotCase(c *ProviderCase) {
	settings := object{}
	if g.isOneIn(3) {
		settings["deniedUrls"] = g.pickSome(1, 2, hostPatterns...)
	}
	hasServers := g.isOneIn(2)
	if hasServers {
		servers := object{}
		for _, name := range serverNames {
			tools := g.repeat(1, 2, func() string { return g.pick("*", g.pickServerTool()) })
			servers[name] = object{"command": stubServer, "args": []string{name}, "tools": tools}
		}
		c.Files[g.pick(".mcp.json", ".github/mcp.json")] = encodeJSON(object{"mcpServers": servers})
		if g.isOneIn(5) {
			settings["disabledMcpServers"] = serverNames[:1]
		}
	}
	c.Files[".github/copilot/settings.json"] = encodeJSON(settings)
	switch g.IntN(8) {
	case 0:
		tools := g.pickSome(1, 4, "read", "edit", "Write", "view", "search", "db/*", "issues/put", "mcp__db__put")
		tools = append(tools, g.pick("execute", "shell", "Bash", "bash", "*"))
		c.Files[g.pick(".github/agents/helper.agent.md", ".claude/agents/helper.md")] = formatAgent(
			"tools: " + encodeJSON(tools),
		)
		c.As = "agent:helper"
	case 1, 2:
		rules := g.repeat(2, 8, func() string {
			return g.isRareCase(3, g.generateCopilotRule(), "Bash("+g.generatePrefix()+":*)", "Write")
		})
		c.Files[".github/skills/helper/SKILL.md"] = formatAgent("allowed-tools: " + encodeJSON(rules))
		c.Calls = []string{"Skill(helper)"}
	case 3:
	default:
		c.Headless, c.Args = g.isOneIn(2), g.generateCopilotFlags()
	}
	c.Calls = append(c.Calls, g.generateCalls(hasServers, false)...)
	// An accepted prompt for a path also approves later calls, so only the last call leaves the repository.
	last := c.Calls[len(c.Calls)-1]
	c.Calls = append(slices.DeleteFunc(c.Calls, func(call string) bool {
		return !c.Headless && (strings.Contains(call, "~/") || strings.Contains(call, " ..")) || call == last
	}), last)
}

func (g providerGenerator) generateCopilotRule() string {
	if g.isOneIn(4) {
		return g.pick(
			"write",
			"write",
			"shell",
			"db",
			"issues(put)",
			"url(a.test)",
			"write("+g.pick(writtenFiles...)+")",
		)
	}
	return "shell(" + g.generatePrefix() + g.pick("", "", ":*") + ")"
}

func (g providerGenerator) generateCopilotFlags() []string {
	flags := g.pickSome(0, 2, "--allow-all-tools", "--allow-all-paths", "--allow-all-urls", "--allow-all",
		"--allow-url="+g.pick(hostPatterns...), "--deny-url="+g.pick(hostPatterns...), "--excluded-tools=create")
	for _, rule := range g.repeat(2, 10, g.generateCopilotRule) {
		flags = append(flags, g.isRareCase(3, "--allow-tool", "--deny-tool"), rule)
	}
	return flags
}

func (g providerGenerator) generateGeminiCase(c *ProviderCase) {
	tools, settings := object{}, object{}
	generateEntry := func() string {
		return g.isRareCase(
			3,
			g.isRareCase(6, "run_shell_command", "ShellTool")+"("+g.generatePrefix()+")",
			"run_shell_command",
			"write_file",
			"read_file",
			"web_fetch",
			"mcp_db_put",
			"mcp_issues_*",
			"write_file(docs/*)",
		)
	}
	for _, key := range g.pickSome(0, 2, "allowed", "allowed", "core", "exclude", "confirmationRequired") {
		tools[key] = g.repeat(1, map[string]int{"allowed": 7, "core": 9}[key]+1, generateEntry)
	}
	settings["tools"] = tools
	if g.isOneIn(3) {
		settings["general"] = object{"defaultApprovalMode": g.pick("auto_edit", "auto_edit", "plan", "default")}
	}
	if g.isOneIn(5) {
		settings["context"] = object{"includeDirectories": []string{"../outside"}}
	}
	if len(tools) == 0 || g.isOneIn(2) {
		c.Files[".gemini/policies/team.toml"] = strings.Join(g.repeat(2, 10, g.generateGeminiRule), "\n")
		settings[g.isRareCase(3, "policyPaths", "adminPolicyPaths")] = []string{".gemini/policies"}
	}
	hasServers := g.isOneIn(2)
	if hasServers {
		g.addGeminiServers(settings)
	}
	if g.isOneIn(4) {
		c.Files[".geminiignore"] = strings.Join(
			g.pickSome(1, 3, "secrets/", "*.md", "/src", "pkg/**", "!docs/guide.md"),
			"\n",
		)
	}
	c.Files[".gemini/settings.json"] = encodeJSON(settings)
	switch g.IntN(10) {
	case 0:
		c.Mode = "yolo"
	case 1, 2, 3:
		c.Headless = true
		c.Args = strings.Fields(g.pick("", "--yolo", "--approval-mode auto_edit", "--allowed-tools run_shell_command"))
	case 4:
		if tools["core"] == nil && settings["general"] == nil { // either would stop the launch
			names := append(g.pickSome(0, 3, "read_file", "write_file", "web_fetch", "mcp_db_*"), "run_shell_command")
			c.Files[".gemini/agents/helper.md"], c.As = formatAgent(
				"max_turns: 100\ntools: "+encodeJSON(names),
			), "agent:helper"
		}
	}
	c.Calls = g.generateCalls(hasServers, true)
}

func (g providerGenerator) addGeminiServers(settings object) {
	servers := object{}
	for _, name := range serverNames {
		server := object{"command": stubServer, "args": []string{name}, "trust": g.isOneIn(3)}
		if g.isOneIn(3) {
			server[g.pick("includeTools", "excludeTools")] = g.repeat(1, 2, g.pickServerTool)
		}
		servers[name] = server
	}
	settings["mcpServers"] = servers
	if g.isOneIn(3) {
		settings["mcp"] = object{g.pick("allowed", "excluded"): g.pickSome(1, 1, serverNames...)}
	}
}

func (g providerGenerator) generateGeminiRule() string {
	const shell = "toolName = \"run_shell_command\"\n"
	var condition string
	switch g.IntN(10) {
	case 0:
		condition = "toolName = " + encodeJSON(
			g.pickSome(1, 2, "write_file", "read_file", "web_fetch", "run_shell_command"),
		)
	case 1:
		condition = fmt.Sprintf("mcpName = %q\ntoolName = %q", g.pick(serverNames...), g.pick("*", g.pickServerTool()))
	case 2:
		condition = g.pick(
			"toolName = \"write_file\"\nargsPattern = '\\.(md|js)\"'",
			"toolName = \"read_file\"\nargsPattern = 'secrets/'",
			"toolName = \"web_fetch\"\nargsPattern = 'api\\.a\\.test'",
		)
	case 3:
		condition = shell + "commandRegex = " + encodeJSON(g.generatePrefix()+g.pick("", " .*", "|make"))
	default:
		condition = shell + "commandPrefix = " + encodeJSON(g.repeat(1, 2, g.generatePrefix))
	}
	const format = "[[rule]]\n%s\ndecision = %q\npriority = %d\n%s\n"
	option := g.isRareCase(5, "", "allowRedirection = true", `modes = ["autoEdit"]`, `modes = ["default", "yolo"]`)
	return fmt.Sprintf(format, condition, g.pick("allow", "allow", "ask_user", "deny"), 1+g.IntN(998), option)
}
