package discovery

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/tree"
	"agentgate/internal/xslices"
)

const hooksFile = "hooks.json"

var (
	// proseExtensions holds the extensions of documents, images and fonts, which are inert in every directory.
	proseExtensions = []string{
		".adoc", ".csv", ".docx", ".gif", ".ico", ".jpeg", ".jpg", ".log", ".markdown", ".md", ".mdc", ".mdx", ".mp3",
		".mp4", ".otf", ".pdf", ".png", ".pptx", ".rst", ".svg", ".tsv", ".ttf", ".txt", ".wav", ".webp", ".woff",
		".woff2", ".xlsx",
	}
	// inertNames holds the names, in lower case, of files that are inert in every directory.
	inertNames = []string{
		".ds_store", ".editorconfig", ".gitattributes", ".gitignore", ".gitkeep", ".keep", "codeowners", "copying",
		"license", "notice", "readme", "version",
	}
	// dataExtensions holds the extensions of files that are inert below one of dataDirectories.
	dataExtensions = []string{
		".css", ".example", ".html", ".j2", ".json", ".jsonl", ".template", ".tmpl", ".toml", ".xml", ".xsd", ".yaml",
		".yml",
	}
	// dataDirectories holds the directories whose data only the model or a person reads.
	dataDirectories = []string{
		"agent-memory", "agents", "assets", "commands", "docs", "evals", "examples", "output-styles", "plans",
		"references", "rules", "schemas", "skills", "templates", "themes",
	}
	// componentDirectories holds the directories of a plugin in which Claude Code looks for components.
	componentDirectories = []string{pluginDir, "agents", "commands", "hooks", "monitors", "skills", "workflows"}
	// packageManifests marks a directory that holds a software package.
	packageManifests = []string{"Cargo.toml", "go.mod", "package.json", "pyproject.toml"}
)

// findUnknownFiles lists as unreviewed each file of a .claude directory or a plugin that is not configuration that was
// read, code that was followed, or known to be inert.
func (d *discovery) findUnknownFiles() {
	if d.IsOnDisk() {
		return
	}
	isCovered := map[string]bool{}
	for _, code := range d.code {
		for _, file := range code.Files {
			isCovered[file.Path] = true
		}
	}
	for _, scope := range d.Scopes {
		for _, unreadable := range scope.UnreadableSources {
			isCovered[unreadable.Path] = true
		}
	}
	list := func(entry tree.Entry, home string) {
		for _, file := range d.Reader.ListFiles(entry) {
			if isCovered[file.Path] || d.HasInput(file.Path) || d.HasUnreviewedFile(file.Path) {
				continue
			}
			if relativePath := strings.TrimPrefix(file.Path, home+"/"); !d.isInertFile(file, relativePath) {
				d.AddUnreviewedFiles([]tree.Entry{file}, explainUnknownFile(relativePath))
			}
		}
	}
	// Inner scopes come first, so that a file is classified by its path in the nearest one.
	visited := map[string]bool{}
	for _, scope := range slices.Backward(d.Scopes) {
		switch home := d.Resolve(tree.Join(scope.Dir, claudeDir)); {
		case scope.Kind == ScopeProject && home.IsDirectory():
			list(home.Entry, home.Path)
		case scope.Kind == ScopePlugin && scope.Plugin != "" && !visited[scope.Dir]:
			visited[scope.Dir] = true
			for _, entry := range d.listPluginEntries(scope.Dir) {
				list(entry, path.Dir(entry.Path))
			}
		}
	}
	d.findMisplacedHooks()
}

// listPluginEntries returns the entries of dir that belong to its plugin. Where dir is also the repository or a
// package, those are only the component directories.
func (d *discovery) listPluginEntries(dir string) []tree.Entry {
	home := d.Resolve(dir)
	if !home.IsDirectory() {
		return nil
	}
	isShared := home.Path == "." || slices.ContainsFunc(packageManifests, func(name string) bool {
		_, found := d.FindChild(home.Path, name)
		return found
	})
	entries := xslices.FlatMap(componentDirectories, func(name string) []tree.Entry {
		return d.ListSpellings(home.Path, name)
	})
	if isShared {
		return entries
	}
	for _, entry := range d.List(home.Path) {
		name := entry.Name()
		isTest := name == "test" || name == "tests"
		// Other agents keep their manifests in directories such as .codex-plugin.
		isForeign := d.IsMarker(name) || strings.HasPrefix(name, ".") && strings.HasSuffix(name, "-plugin")
		if !isTest && !isForeign && !slices.Contains(componentDirectories, tree.FoldCase(name)) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// isInertFile takes the file's path relative to its .claude directory or its plugin.
func (d *discovery) isInertFile(file tree.Entry, relativePath string) bool {
	name := tree.FoldCase(file.Name())
	if file.Kind == tree.KindLink && d.HasInput(d.Resolve(file.Path).Path) {
		return true
	}
	extension := path.Ext(name)
	topDirectory, _, isNested := strings.Cut(relativePath, "/")
	switch {
	case file.Kind == tree.KindLink && d.claimedPaths[d.Resolve(file.Path).Path],
		file.Kind == tree.KindLink && path.Dir(relativePath) == "skills":
		return true // a link that a scope follows
	case !isNested && strings.HasSuffix(name, ".local.md"):
		return false
	case isNested && slices.Contains(dataDirectories, topDirectory) && slices.Contains(dataExtensions, extension):
		return true
	}
	return slices.Contains(proseExtensions, extension) || slices.Contains(inertNames, name)
}

func explainUnknownFile(relativePath string) string {
	const advice = " Read the change yourself."
	switch {
	case relativePath == "launch.json":
		return "It holds commands that Claude Code's desktop app runs, which agentgate does not review." + advice
	case strings.HasSuffix(relativePath, ".local.md"):
		return "Plugins keep their settings in such files, and agentgate does not know what those do." + advice
	}
	return "It is among Claude Code's files, and agentgate does not know what reads or runs it." + advice
}

// findMisplacedHooks lists as unreviewed each hooks/hooks.json that no plugin loads.
func (d *discovery) findMisplacedHooks() {
	for _, marker := range d.FindMarkers(hooksFile) {
		isForeign := slices.ContainsFunc(tree.ListAncestors(path.Dir(marker)), func(dir string) bool {
			return d.IsMarker(path.Base(dir)) || path.Base(dir) == "node_modules"
		})
		if path.Base(path.Dir(marker)) != "hooks" || isForeign || d.HasInput(marker) || d.HasUnreviewedFile(marker) {
			continue
		}
		file, _ := d.FindChild(tree.Split(marker))
		d.AddUnreviewedFiles([]tree.Entry{file}, "It looks like a plugin's hooks, but no manifest makes its "+
			"directory a plugin of Claude Code. To have it reviewed, add `.claude-plugin/plugin.json` beside `hooks`.")
	}
}
