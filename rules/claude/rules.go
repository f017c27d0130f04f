// Package claude holds the rules for Claude Code's agents, skills, settings and plugins.
package claude

import (
	"slices"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/permissions"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/provider/claude/toolset"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/rules"
)

// NewSet lists Claude Code's rules, in the order of the documentation.
func NewSet() rules.Set {
	return rules.Set{
		Provider: model.ProviderClaude,
		Rules: []*rules.Rule{
			notLoaded, frontmatterCut, yamlRepaired, duplicateName, shadowedName, duplicateKey, ignoredRestriction,
			unknownField, invalidValue, nameFormat, ignoredInPlugin, pluginStrayFile, invalidSettings, invalidServer,
			skillAborts,

			unknownTool, zeroTools, notReadOnly, denylistOnly, backgroundTool, unavailableTool, retiredTool,
			specifierIgnored, denyRemovesTool, ineffectiveDeny, allowedAndDenied, implicitGrant, escalatesBySpawn,
			inheritsAll, promptNeedsTool, unknownReference,

			deadRule, leakyDeny, broadAllow, committedLocalSettings, deadHook,

			vagueDescription, assumesContext, needsDialogue, catchAllAgent, overlappingDescription, descriptionBudget,
			repeatsClaudeMD, emptyPrompt,

			permissionMode, ignoredInput,
			rules.RiskyHook.WithChecks(programsCheck(checkGuardExitCodes)),
			rules.PolicyRule.WithChecks(projectCheck(checkInheritedAgents)),
		},
		ListTasks: func(run *rules.Run, project provider.Project) []rules.Task {
			return newChecker(run, project).listTasks()
		},
		FixFiles: func(run *rules.Run, project provider.Project, paths map[string]bool) []rules.FixedFile {
			return newChecker(run, project).fixFiles(paths)
		},
	}
}

// checker builds the inputs of one project and runs the checks on them. It is safe for concurrent use.
type checker struct {
	run      *rules.Run
	project  *toolset.Project
	release  *catalog.Release
	subjects *claude.SubjectIndex

	agentFileChecks    rules.CheckList[*agentFileInput]
	agentChecks        rules.CheckList[*agentInput]
	skillFileChecks    rules.CheckList[*skillFileInput]
	skillChecks        rules.CheckList[*skillInput]
	jsonChecks         rules.CheckList[*jsonInput]
	settingsFileChecks rules.CheckList[*settingsFileInput]
	permissionsChecks  rules.CheckList[*permissionsInput]
	programsChecks     rules.CheckList[*programsInput]
	scopeChecks        rules.CheckList[*scopeInput]

	claudeMDLines  lazy.Map[*model.File, map[string]bool]
	assessments    lazy.Map[string, permissions.Assessment]
	ruleProblems   lazy.Map[listedRule, permissions.Problem]
	serverPatterns lazy.Map[*toolset.Scope, map[string]string]
}

func newChecker(run *rules.Run, project provider.Project) *checker {
	claudeProject, _ := project.(*claude.Project) // Set.Provider selects the project
	resolved := claudeProject.Resolve()
	return &checker{
		run:                run,
		project:            resolved,
		release:            resolved.Release,
		subjects:           claudeProject.SubjectIndex,
		agentFileChecks:    rules.SelectChecks[*agentFileInput](run.Registry),
		agentChecks:        rules.SelectChecks[*agentInput](run.Registry),
		skillFileChecks:    rules.SelectChecks[*skillFileInput](run.Registry),
		skillChecks:        rules.SelectChecks[*skillInput](run.Registry),
		jsonChecks:         rules.SelectChecks[*jsonInput](run.Registry),
		settingsFileChecks: rules.SelectChecks[*settingsFileInput](run.Registry),
		permissionsChecks:  rules.SelectChecks[*permissionsInput](run.Registry),
		programsChecks:     rules.SelectChecks[*programsInput](run.Registry),
		scopeChecks:        rules.SelectChecks[*scopeInput](run.Registry),
	}
}

func (c *checker) listTasks() []rules.Task {
	tasks := slices.Concat(
		[]rules.Task{c.checkProject},
		rules.SplitIntoTasks(c.project.Scopes, c.checkScope),
		rules.SplitIntoTasks(c.project.Jobs, c.checkJob),
		rules.SplitIntoTasks(claude.ListJSONFiles(c.project), c.checkJSONFile),
		rules.SplitIntoTasks(claude.ListPrograms(c.project), c.checkPrograms),
	)
	for _, scope := range c.project.Scopes {
		tasks = append(tasks, rules.SplitIntoTasks(scope.Agents, func(file *discovery.Agent) []*model.Finding {
			return c.checkAgentFile(scope, file)
		})...)
		tasks = append(tasks, rules.SplitIntoTasks(scope.Skills, func(skill *discovery.Skill) []*model.Finding {
			return c.checkSkillFile(scope, skill)
		})...)
	}
	return tasks
}

func (c *checker) checkProject() []*model.Finding {
	return rules.SelectChecks[*projectInput](c.run.Registry).Run(&projectInput{c.newInput(model.Subject{}, false)})
}

// A cacheKey identifies the inputs of the checks of one scope, file or job.
type cacheKey[T comparable] struct {
	input     T
	scopeHash uint64
}

func (c *checker) checkScope(scope *toolset.Scope) []*model.Finding {
	subject := claude.NewScopeSubject(scope)
	getKey := func() cacheKey[string] { return cacheKey[string]{scope.Dir, scope.ContentHash()} }
	findings := c.run.Memoize(getKey, func() []*model.Finding {
		return c.scopeChecks.Run(&scopeInput{baseInput: c.newInput(subject, false), Scope: scope})
	})
	for _, file := range scope.Settings {
		if scope.Kind != discovery.ScopeProject || c.run.IsExcluded(file.Source.Path) {
			continue
		}
		getKey := func() cacheKey[*settings.File] { return cacheKey[*settings.File]{file, scope.ContextHash()} }
		findings = append(findings, c.run.Memoize(getKey, func() []*model.Finding {
			input := &permissionsInput{baseInput: c.newInput(subject, true), Scope: scope, Settings: file}
			return append(c.permissionsChecks.Run(input), c.settingsFileChecks.Run(&settingsFileInput{input})...)
		})...)
	}
	return findings
}

// checkJob checks the settings that a workflow job passes to Claude Code.
func (c *checker) checkJob(job *workflow.Job) []*model.Finding {
	getKey := func() toolset.JobKey { return c.project.GetJobKey(job) }
	return c.run.Memoize(getKey, func() []*model.Finding { return c.runJobChecks(job) })
}

func (c *checker) runJobChecks(job *workflow.Job) []*model.Finding {
	var findings []*model.Finding
	caller := c.project.NewJobCaller(job)
	for _, file := range job.Settings {
		input := &permissionsInput{
			baseInput: c.newInput(caller.Subject, false),
			Scope:     caller.Agent.Scope,
			Settings:  file,
		}
		findings = append(findings, c.permissionsChecks.Run(input)...)
	}
	input := &jobInput{baseInput: c.newInput(caller.Subject, false), Job: job, Caller: caller}
	if input.SplitRules = findSplitRules(job); len(input.SplitRules) > 0 {
		// Each fragment of a split rule would be reported as a dead rule.
		findings = slices.DeleteFunc(findings, func(finding *model.Finding) bool { return finding.Rule == deadRule.ID })
	}
	return append(findings, rules.SelectChecks[*jobInput](c.run.Registry).Run(input)...)
}

func (c *checker) checkJSONFile(file claude.JSONFile) []*model.Finding {
	return c.jsonChecks.Run(&jsonInput{baseInput: c.newInput(file.Subject, true), Document: file.Document})
}

func (c *checker) checkPrograms(list claude.ProgramList) []*model.Finding {
	isSingleFile := list.Path != ""
	if isSingleFile && c.run.IsExcluded(list.Path) {
		return nil
	}
	// A plugin's hooks are in any of its files. Following them for nothing would be slow.
	list.Hooks = slices.DeleteFunc(slices.Clone(list.Hooks), func(hook settings.Hook) bool {
		return !hook.Config.Span.IsZero() && c.run.IsExcluded(hook.Config.Span.File.Path)
	})
	return c.programsChecks.Run(&programsInput{baseInput: c.newInput(list.Subject, isSingleFile), Programs: list})
}

// A definitionID identifies an agent or a skill. Snapshots that share a cache share the parsed form of each file.
type definitionID struct {
	parsed        *frontmatter.Frontmatter
	name, foundAt string
}

func (c *checker) checkAgentFile(scope *toolset.Scope, file *discovery.Agent) []*model.Finding {
	if c.run.IsExcluded(file.Source.Path) {
		return nil
	}
	getKey := func() cacheKey[definitionID] {
		return cacheKey[definitionID]{definitionID{&file.Frontmatter, file.Name, file.FoundAt}, scope.ContextHash()}
	}
	return c.run.Memoize(getKey, func() []*model.Finding {
		version := c.newAgentVersion(scope, file)
		findings := version.runAgentChecks()
		version.removeUnsafeFixes(findings)
		return findings
	})
}

func (c *checker) checkSkillFile(scope *toolset.Scope, skill *discovery.Skill) []*model.Finding {
	if c.run.IsExcluded(skill.Source.Path) {
		return nil
	}
	getKey := func() cacheKey[definitionID] {
		return cacheKey[definitionID]{definitionID{&skill.Frontmatter, skill.Name, skill.FoundAt}, scope.ContextHash()}
	}
	return c.run.Memoize(getKey, func() []*model.Finding { return c.runSkillChecks(scope, skill) })
}

func (c *checker) runSkillChecks(scope *toolset.Scope, skill *discovery.Skill) []*model.Finding {
	input := &skillFileInput{Skill: skill}
	input.markdownInput = c.newMarkdownInput(
		scope,
		claude.NewSkillDocument(scope, skill),
		&skill.Frontmatter,
		catalog.SkillFields,
	)
	findings := c.skillFileChecks.Run(input)
	if skill.Skip == nil {
		findings = append(findings, c.skillChecks.Run(&skillInput{input})...)
	}
	return findings
}
