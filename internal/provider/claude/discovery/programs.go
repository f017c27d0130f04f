package discovery

import (
	"hash/maphash"
	"maps"
	"path"
	"slices"

	"agentgate/internal/display"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// An origin is where programs are defined, and what they start with.
type origin struct {
	dir string
	// workDir is the directory that Claude Code starts in.
	workDir string
	env     map[string]string
	isGuard bool
}

// A programFinder follows the programs of one pass to their code.
type programFinder struct {
	*discovery
	follower *program.Follower
	guards   map[programKey]bool
}

type programVersion struct {
	programKey
	fingerprint uint64
}

var hashSeed = maphash.MakeSeed()

// schedule calls follow with the key of definition, either now or when Snapshot.Code first asks for that key.
func (f programFinder) schedule(from origin, definition program.Definition, follow func(key programKey)) {
	key := newProgramKey(from.dir, definition)
	if f.deferred == nil {
		follow(key)
		return
	}
	f.deferred[key] = append(f.deferred[key], func() { follow(key) })
}

// followPrograms finds the code of everything that Claude Code would run.
func (d *discovery) followPrograms() {
	f := programFinder{discovery: d, follower: d.Follower(), guards: map[programKey]bool{}}
	if d.DefersCode {
		d.deferred = map[programKey][]func(){}
	}
	enabled := d.mapEnabledPlugins()
	for _, scope := range d.Scopes {
		from := d.newOrigin(scope.Dir, scope.Dir)
		// A plugin's commands start in the project. If no project here enables it, we assume its own directory.
		if project, isEnabled := enabled[scope.Plugin]; isEnabled && scope.Kind == ScopePlugin {
			from = d.newOrigin(scope.Dir, project)
		}
		f.followScope(scope, from)
	}
	for _, dir := range slices.Sorted(maps.Keys(d.MCP)) {
		f.followServers(d.newOrigin(dir, dir), d.MCP[dir].Servers)
	}
	f.followJobs()
	if d.Managed != nil {
		f.followSettings(d.newOrigin(".", "."), d.Managed)
	}
	for key, code := range d.code {
		d.AddCode(key.dir+"\x00"+key.skillDir+"\x00"+key.program, code)
		d.codeHashes[key.dir] += maphash.Comparable(hashSeed, programVersion{key, code.Fingerprint})
	}
	for _, scope := range d.Scopes {
		home := scope.Dir
		if scope.Kind == ScopeProject {
			home = tree.Join(home, claudeDir)
		}
		d.PrefetchScripts(tree.Join(home, "hooks"))
		d.PrefetchScripts(tree.Join(home, "scripts"))
	}
}

func (d *discovery) newOrigin(dir, workDir string) origin {
	env := map[string]string{}
	if project := d.projects[workDir]; project != nil {
		for _, file := range project.Settings {
			addVariables(env, file.Root.Get("env"))
		}
	}
	return origin{dir: dir, workDir: workDir, env: env}
}

func addVariables(env map[string]string, block *source.Value) {
	// Every command gets a copy, so their number is bounded.
	const maxVariables = 200
	if block == nil {
		return
	}
	for _, entry := range block.Fields[:min(len(block.Fields), maxVariables)] {
		env[entry.Key] = entry.Value.Text
	}
}

func (f programFinder) followScope(scope *Scope, from origin) {
	f.followHooks(from, scope.Hooks)
	f.followServers(from, slices.Concat(scope.Servers, scope.LanguageServers))
	for _, monitor := range scope.Monitors {
		f.followProgram(from, monitor.Definition)
	}
	for _, file := range scope.Settings {
		f.followSettings(from, file)
	}
	for _, agent := range scope.Agents {
		if agent.Skip == nil {
			f.followHooks(from, agent.Hooks.List)
			f.followServers(from, agent.Servers)
		}
	}
	for _, skill := range scope.Skills {
		if skill.Skip != nil {
			continue
		}
		f.followHooks(from, skill.Hooks)
		f.followAllowedScripts(from, skill.AllowedScripts)
		for _, command := range skill.Commands {
			f.followProgram(from, command)
		}
	}
	for i := range scope.Executables {
		f.followExecutable(from, &scope.Executables[i])
	}
}

func (f programFinder) followSettings(from origin, file *settings.File) {
	f.followHooks(from, file.Hooks.List)
	f.followAllowedScripts(from, file.ListAllowedScripts())
	for _, helper := range file.ListHelpers() {
		f.followProgram(from, helper.Definition)
	}
}

func (f programFinder) followHooks(from origin, hooks []settings.Hook) {
	for _, hook := range hooks {
		f.schedule(from, hook.Definition, func(key programKey) { f.followHook(from, key, hook) })
	}
}

func (f programFinder) followHook(from origin, key programKey, hook settings.Hook) {
	blocking := catalog.GetBlocking(hook.Event)
	from.isGuard = blocking == catalog.AlwaysBlocks
	f.followFully(from, key, hook.Definition)
	// The data files of a hook that only adds context are not part of it.
	if blocking == catalog.BlocksUnlessObserver && f.code[key].HasBlockingPath(hook.Definition) {
		from.isGuard = true
		f.followFully(from, key, hook.Definition)
	}
}

func (f programFinder) followAllowedScripts(from origin, scripts []settings.AllowedScript) {
	for _, script := range scripts {
		f.schedule(from, script.Definition, func(key programKey) { f.followAllowedScript(from, key, script) })
	}
}

func (f programFinder) followAllowedScript(from origin, key programKey, script settings.AllowedScript) {
	code := getOrAdd(f.code, key, func() program.Code {
		commands := from.listCommands(script.Definition)
		if script.SkillDir == "" {
			return f.follower.FollowAllowedScript(commands[0])
		}
		// A skill's text gives the agent the path of its scripts from the skill's directory.
		if code := f.follower.FollowTool(commands...); len(code.Files) > 0 {
			return code
		}
		commands[0].Dir = script.SkillDir
		return f.follower.FollowTool(commands...)
	})
	if code.Application != "" {
		f.AddApplication("The command "+display.Quote(script.MaskedLine()), code)
	}
}

func (f programFinder) followServers(from origin, servers []settings.Server) {
	for _, server := range servers {
		if server.Config != nil {
			f.schedule(from, server.Definition, func(key programKey) { f.followServer(from, key, server) })
		}
	}
}

func (f programFinder) followServer(from origin, key programKey, server settings.Server) {
	code := getOrAdd(f.code, key, func() program.Code {
		return f.follower.FollowApplication(from.listCommands(server.Definition)...)
	})
	if code.Application != "" {
		f.AddApplication("The server "+display.Quote(server.Name), code)
	}
}

func (f programFinder) followExecutable(from origin, executable *Executable) {
	if f.deferred != nil {
		return // only a comparison needs it
	}
	command := from.newCommand()
	command.Args = []string{program.ToAbsolutePath(executable.Path)}
	executable.Code = f.follower.FollowTool(command)
	if executable.Code.Application != "" {
		f.AddApplication("The command "+display.Quote(executable.Path), executable.Code)
	}
	if files := executable.Code.Files; len(files) > 0 && files[0].Source != nil {
		executable.Span = files[0].Source.LineAt(0)
	}
	f.code[programKey{dir: from.dir, program: executable.Path}] = executable.Code
}

func (f programFinder) followProgram(from origin, definition program.Definition) {
	f.schedule(from, definition, func(key programKey) { f.followFully(from, key, definition) })
}

func (f programFinder) followFully(from origin, key programKey, program program.Definition) {
	// The same command may have been followed less far: as a server, or as a hook that is no guard.
	known, found := f.code[key]
	if !found || known.Application != "" || from.isGuard && !f.guards[key] {
		f.code[key] = f.follower.Follow(from.listCommands(program)...)
		f.guards[key] = from.isGuard
	}
}

func (o origin) newCommand() program.Command {
	return program.Command{
		Dir:     o.workDir,
		Env:     o.env,
		IsGuard: o.isGuard,
		Conventions: program.Conventions{
			ConfigDirectory:    ".claude",
			PluginRootVariable: "CLAUDE_PLUGIN_ROOT",
			ExternalVariables:  "CLAUDE_PLUGIN_DATA CLAUDE_CONFIG_DIR",

			EnvironmentFileVariable: "CLAUDE_ENV_FILE",
		},
		DirectoryVariables: map[string]string{
			"CLAUDE_PROJECT_DIR": o.workDir,
			"CLAUDE_PLUGIN_ROOT": o.dir,
		},
	}
}

// listCommands returns what Claude Code starts for a program.
func (o origin) listCommands(configured program.Definition) []program.Command {
	config := configured.Config
	base := o.newCommand()
	if configured.SkillDir != "" {
		base.DirectoryVariables["CLAUDE_SKILL_DIR"] = configured.SkillDir
	}
	if env := config.Get("env"); env != nil {
		base.Env = maps.Clone(o.env)
		addVariables(base.Env, env)
	}

	main := base
	main.ChangeDir = config.Get("cwd").Str()
	command := config.Get("command").Str()
	switch {
	case config.Get(program.ModuleKey) != nil:
		module := config.Get(program.ModuleKey)
		main.Args = []string{"bun", program.ToAbsolutePath(path.Join(path.Dir(module.Span.File.Path), module.Text))}
	case config.Get(program.BundleKey) != nil:
		main.Args = []string{"node", program.ToAbsolutePath(path.Join(o.dir, config.Get(program.BundleKey).Text))}
	case config.Get(program.AllowedKey) != nil:
		main.Line = configured.Line()
	case config.Get("args") != nil:
		main.Args = append([]string{command}, config.Get("args").Strings()...)
	default:
		main.Line = command
	}
	commands := []program.Command{main}
	if helper := config.Get("headersHelper").Str(); helper != "" {
		base.Line = helper
		commands = append(commands, base)
	}
	return commands
}
