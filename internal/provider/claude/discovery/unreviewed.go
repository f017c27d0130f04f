package discovery

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/tree"
)

// strayAgentSampleCount is how many files of a directory named agents are read to tell whether it holds agents.
const strayAgentSampleCount = 3

// findMisplacedAgents lists as unreviewed what looks like the agents of a plugin with no manifest.
func (d *discovery) findMisplacedAgents() {
	pluginDirs := map[string]bool{}
	for _, scope := range d.Scopes {
		if scope.Kind == ScopePlugin {
			pluginDirs[scope.Dir] = true
		}
	}
	for _, dir := range d.FindMarkers(provider.AgentsMarker) {
		if !d.claimedPaths[dir] && !pluginDirs[path.Dir(dir)] {
			d.findMisplacedAgentsIn(dir)
		}
	}
}

func (d *discovery) findMisplacedAgentsIn(dir string) {
	for _, ancestor := range tree.ListAncestors(path.Dir(dir)) {
		name := path.Base(ancestor)
		// Inside these, the directory belongs to another coding agent, or holds a skill's prompts.
		if d.claimedPaths[ancestor] || d.IsMarker(name) || name == "node_modules" {
			return
		}
	}
	directory, _ := d.FindChild(tree.Split(dir))
	if directory.Kind != tree.KindDirectory {
		return
	}
	files := slices.DeleteFunc(d.Reader.ListFiles(directory), func(file tree.Entry) bool {
		return d.HasInput(file.Path) || path.Ext(file.Path) != ".md" || strings.EqualFold(file.Name(), "README.md")
	})
	_, isLikelyPlugin := d.FindChild(path.Dir(dir), "plugin.json")
	for _, file := range files[:min(len(files), strayAgentSampleCount)] {
		if sample := d.PeekFile(file); sample != nil && !isLikelyPlugin {
			isLikelyPlugin = frontmatter.Parse(sample, d.Release).Skip == nil
		}
	}
	if isLikelyPlugin {
		d.AddUnreviewedFiles(files, "It looks like a plugin's agent, but no manifest makes its directory a plugin. "+
			"To have it reviewed, add `.claude-plugin/plugin.json` beside the directory, "+
			"or list the directory under `agent-folders` in the policy.")
	}
}

// findWorkflowScripts lists Claude Code's own workflows, which are JavaScript programs that start agents.
func (d *discovery) findWorkflowScripts(dir string) {
	target := d.Resolve(dir)
	if !target.Exists {
		return
	}
	files := slices.DeleteFunc(d.Reader.ListFiles(target.Entry), func(file tree.Entry) bool {
		return path.Ext(file.Path) != ".js"
	})
	const reason = "It is a script that starts agents, which agentgate does not review. Read the change yourself."
	d.AddUnreviewedFiles(files, reason)
}
