package discovery

import (
	"path"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/tree"
)

// An agentFile is an agent that has been found but not parsed.
type agentFile struct {
	*provider.OpenFile
	agent *Agent
	// prefix is what a plugin puts before the agent's name. It is empty outside plugins.
	prefix string
}

// markdownLikeExtensions holds extensions that people give agent files. Claude Code takes only ".md", in lower case.
var markdownLikeExtensions = []string{".md", ".markdown", ".mdx", ".mdc", ".txt"}

// findAgents adds the files under an agents directory.
func (d *discovery) findAgents(scope *Scope, entryPath string) {
	root := d.FollowAnyCase(&scope.UnreadableSources, entryPath)
	if !root.IsDirectory() || !d.claimPath(scope, "agents", root) {
		return
	}
	walker := provider.Walker{Reader: d.Reader, Sources: &scope.UnreadableSources}
	if scope.Kind == ScopePlugin {
		walker.SkipLink = func(link tree.Entry) { d.reportLinkInPlugin(scope, link) }
	}
	walker.Visit = func(file tree.Target) bool {
		extension := path.Ext(file.FoundAt)
		if extension == ".md" || scope.Kind == ScopePlugin && strings.EqualFold(extension, ".md") {
			d.addAgent(scope, file, getNamespace(root.FoundAt, file.FoundAt))
			return true
		}
		if scope.Kind != ScopePlugin && slices.Contains(markdownLikeExtensions, strings.ToLower(extension)) {
			d.addAgent(scope, file, "")
		}
		return false
	}
	walker.Walk(root)
}

// getNamespace returns the directories between root and file, as "a:b:".
func getNamespace(root, file string) string {
	dir, _ := tree.Split(file)
	if dir == root {
		return ""
	}
	return strings.ReplaceAll(strings.TrimPrefix(dir, root+"/"), "/", ":") + ":"
}

func (d *discovery) reportLinkInPlugin(scope *Scope, link tree.Entry) {
	const cause = "it is a link in a plugin: Claude Code skips it when the plugin is loaded in place, " +
		"but an installed copy may hold its target"
	found := d.Follow(&scope.UnreadableSources, link.Path)
	if !found.Exists {
		return
	}
	identity := d.Identify(found.Entry)
	if found.Kind == tree.KindDirectory {
		identity = found.Path + identity
	}
	d.ReportUnreadable(&scope.UnreadableSources, tree.Unreadable{Path: link.Path, Cause: cause, Identity: identity})
}

func (d *discovery) addAgent(scope *Scope, file tree.Target, namespace string) {
	if len(d.agentFiles) >= provider.MaxFiles {
		d.Fail(provider.ErrTooManyAgents)
		return
	}
	opened := d.OpenLater(file)
	if opened == nil {
		return
	}
	found := agentFile{OpenFile: opened, agent: &Agent{FoundAt: file.FoundAt}}
	if scope.Kind == ScopePlugin {
		found.prefix = scope.Plugin + ":" + namespace
	}
	scope.Agents = append(scope.Agents, found.agent)
	d.agentFiles = append(d.agentFiles, found)
}

// parseAgents parses the files that are ready.
func (d *discovery) parseAgents() {
	iter.ForEach(d.agentFiles, func(file *agentFile) {
		if file.IsReady && file.agent.File == nil {
			variant := file.prefix + path.Base(file.agent.FoundAt)
			file.agent.File = d.parse(file.OpenFile, variant, func() *frontmatter.File { return d.parseAgent(file) })
		}
	})
}

func (d *discovery) dropUnreadAgents() {
	for _, scope := range d.Scopes {
		scope.Agents = slices.DeleteFunc(scope.Agents, func(agent *Agent) bool { return agent.File == nil })
	}
}

func (d *discovery) parseAgent(file *agentFile) *frontmatter.File {
	file2 := file.Source()
	name := path.Base(file.agent.FoundAt)
	if file.TooLarge {
		return &frontmatter.File{Source: file2, Oversized: true, Skip: newTooLargeProblem(file2)}
	}
	if file.prefix != "" {
		return frontmatter.ParseInPlugin(file2, d.Release, file.prefix, strings.TrimSuffix(name, ".md"))
	}
	parsed := frontmatter.Parse(file2, d.Release)
	if path.Ext(name) != ".md" {
		parsed.Skip = newWrongExtensionProblem(file2)
	}
	return parsed
}

func newTooLargeProblem(file2 *model.File) *model.Problem {
	return frontmatter.TooLarge.At(file2.LineAt(0), "it is over 1 MiB")
}

func newWrongExtensionProblem(file2 *model.File) *model.Problem {
	return frontmatter.WrongExtension.At(file2.LineAt(0), "its name does not end in `.md`, in lower case")
}
