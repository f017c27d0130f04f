package toolset

import (
	"hash/maphash"
	"path"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/discovery"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/workflow"
	"agentgate/internal/tree"
)

// hashSeed is random, so that a change cannot be made to collide with its base.
var hashSeed = maphash.MakeSeed()

type hasher struct{ maphash.Hash }

func newHasher() *hasher {
	h := new(hasher)
	h.SetSeed(hashSeed)
	return h
}

func (h *hasher) add[T comparable](value T) { maphash.WriteComparable(&h.Hash, value) }

// addFile takes nil for a missing file.
func (h *hasher) addFile(file *model.File) {
	h.add(file == nil)
	if file != nil {
		h.add(*file)
	}
}

// ContextHash is the same for two scopes that differ at most in the prompts of their agents and skills. An agent or a
// skill with the same file then has the same tools, decisions and findings in both.
func (s *Scope) ContextHash() uint64 { return s.contextHash() }

// ContentHash is like ContextHash, and also covers the prompts that the scope defines.
func (s *Scope) ContentHash() uint64 { return s.contentHash() }

func (s *Scope) computeContextHash() uint64 {
	h := newHasher()
	h.add([...]string{s.Project.Release.Version, s.Dir, s.Plugin, s.Manifest})
	h.add([...]int{int(s.Kind), len(s.Project.Release.Tools), len(s.Agents), len(s.Skills)})
	h.add(s.IsCodexPlugin)
	h.addFile(s.ClaudeMD)
	h.addFile(s.StrayHooks)
	s.hashSettings(h)
	for _, agent := range s.Agents {
		h.add([...]string{agent.FoundAt, agent.Source.Path, agent.Name, agent.YAML.Text()})
		h.add([...]bool{agent.Skip == nil, agent.Oversized})
		h.add(agent.YAML.Start)
		for _, name := range agent.Skills {
			s.hashSkill(h, agent.Preloaded[name.Text])
		}
	}
	for _, skill := range s.Skills {
		s.hashSkill(h, skill)
	}
	if s.Outer != nil {
		h.add(s.Outer.ContextHash())
	}
	for _, plugin := range s.EnabledPlugins() {
		h.add(plugin.ContextHash())
	}
	return h.Sum64()
}

func (s *Scope) hashSettings(h *hasher) {
	for _, file := range s.env.files {
		h.add(file.At)
		h.add(path.Base(file.At) == "settings.local.json" && s.Project.IsTracked(file.At))
		h.addFile(file.Source)
	}
	for _, file := range s.env.mcpFiles {
		h.addFile(file.Source)
	}
	for _, definition := range s.PluginDefinitions {
		h.add([...]string{definition.File.Path, definition.Text()})
	}
	for _, hook := range s.Hooks {
		h.add(hook.Config.Span.Start) // its entry in a marketplace may have moved
	}
	h.add(s.Project.GetCodeHash(s.Dir))
	if s.Kind == discovery.ScopeProject {
		for _, dir := range tree.ListAncestors(s.Dir)[1:] {
			h.add(s.Project.GetCodeHash(dir))
		}
	}
}

// hashSkill takes nil for a skill that was not found.
func (s *Scope) hashSkill(h *hasher, skill *discovery.Skill) {
	h.add(skill == nil)
	if skill == nil {
		return
	}
	h.add([...]string{skill.FoundAt, skill.Source.Path, skill.Name, skill.YAML.Text()})
	h.add([...]bool{skill.Skip == nil, skill.IsCommand})
	if len(skill.Commands) > 0 {
		h.addFile(skill.Source)
		h.add(s.Project.GetCodeHash(skill.Home.Dir))
	}
}

func (s *Scope) computeContentHash() uint64 {
	h := newHasher()
	h.add(s.ContextHash())
	for _, agent := range s.Agents {
		h.addFile(agent.Source)
	}
	for _, skill := range s.Skills {
		h.addFile(skill.Source)
	}
	return h.Sum64()
}

// JobKey is the same for a job in two projects in which it can do the same things.
type JobKey struct {
	job         *workflow.Job
	contextHash uint64
	// skill is the parsed form of the skill that the job's prompt invokes, if any.
	skill *frontmatter.Skill
}

// GetJobKey returns the key of one of the project's jobs.
func (p *Project) GetJobKey(job *workflow.Job) JobKey {
	root := p.Root()
	h := newHasher()
	h.add([...]uint64{root.ContextHash(), p.GetCodeHash(".")})
	if scope := p.projects[job.Directory]; scope != nil {
		h.add(scope.ContextHash())
	}
	// The job's own settings can enable any plugin.
	if len(job.Settings) > 0 {
		for _, plugin := range p.NewJobScope(job).EnabledPlugins() {
			h.add(plugin.ContextHash())
		}
	}
	key := JobKey{job: job, contextHash: h.Sum64()}
	if skill := root.FindSkill(job.FindInvokedSkill()); skill != nil {
		key.skill = skill.Skill
	}
	return key
}
