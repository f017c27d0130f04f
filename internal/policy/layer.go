package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Layers is the files that make up a repository's policy. Either may be nil.
type Layers struct {
	Org, Repository *File
	Schema          Schema
}

// Resolve applies the organisation's file, then the repository's. It also returns a warning for each of the
// repository's entries that has no effect because it is a relaxation that the organisation does not allow.
func (l Layers) Resolve() (resolved *Policy, rejections []string) {
	resolved = Default(l.Schema)
	for _, e := range l.Org.listEntries() {
		e.apply(resolved)
	}
	for _, e := range l.Repository.listEntries() {
		next := *resolved
		e.apply(&next)
		mayRelax := l.Org == nil || e.setting.onlyRestricts || resolved.isRelaxable(e.setting.key)
		if mayRelax || len(e.setting.findRelaxations(resolved, &next)) == 0 {
			resolved = &next
			continue
		}
		rejections = append(rejections, fmt.Sprintf(
			"Line %d of `%s` has no effect: the organisation does not let repositories relax `%s`.",
			e.key.Location().Line, RepositoryPath, e.setting.key))
	}
	return resolved, rejections
}

func (p *Policy) isRelaxable(key string) bool {
	return slices.ContainsFunc(p.RelaxableKeys, func(allowed string) bool {
		return key == allowed || strings.HasPrefix(key, allowed+".")
	})
}
