package base

import (
	"slices"

	"agentgate/internal/provider"
	"agentgate/internal/tree"
)

// ContainsFile reports whether accept returns true for the text of any file with that name below directory. The files
// do not become this provider's, so it suits those that another provider reads anyway.
func (l *Loader) ContainsFile(directory, name string, accept func(text string) bool) bool {
	var unreadable provider.UnreadableSources // reported by that other provider
	root := l.FollowAnyCase(&unreadable, directory)
	if !root.IsDirectory() || l.IsIgnored != nil && l.IsIgnored(directory) {
		return false
	}
	var targets []tree.Target
	walker := provider.Walker{Reader: l.Reader, Sources: &unreadable, Visit: func(file tree.Target) bool {
		_, fileName := tree.Split(file.FoundAt)
		if fileName == name && (l.ShouldRead == nil || l.ShouldRead(file.Path)) {
			l.Request(file.Entry)
			targets = append(targets, file)
		}
		return fileName == name
	}}
	walker.Walk(root)
	return slices.ContainsFunc(targets, func(file tree.Target) bool { return accept(l.Read(file.Entry).Text) })
}
