package provider

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

// The lock files in which the installers `skills` and `apm` record the origin of each skill.
const (
	skillsLockName = "skills-lock.json"
	apmLockName    = "apm.lock.yaml"
)

func listSkillLockNames() []string { return []string{skillsLockName, apmLockName} }

// skillLock is a lock file. It is parsed only when components are listed.
type skillLock struct {
	file       *model.File
	isTooLarge bool
}

type lockedSkill struct {
	name   string
	span   model.Span
	origin artifact.Artifact
}

func (r *Reader) readSkillLocks() []skillLock {
	var locks []skillLock
	for _, name := range listSkillLockNames() {
		for _, lockPath := range r.FindMarkers(name) {
			if target := r.Resolve(lockPath); target.IsFile() && !r.isIgnored(lockPath) {
				content := r.Read(target.Entry)
				file := &model.File{Path: lockPath, Text: content.Text}
				locks = append(locks, skillLock{file: file, isTooLarge: content.TooLarge})
			}
		}
	}
	return locks
}

func (l skillLock) listSkills() ([]lockedSkill, error) {
	switch {
	case l.isTooLarge:
		return nil, errors.New("the lock file is over 1 MiB")
	case strings.EqualFold(path.Base(l.file.Path), apmLockName):
		return parseAPMLock(l.file)
	}
	root, err := source.ParseJSON(l.file)
	var skills []lockedSkill
	for _, entry := range root.Get("skills").Entries() {
		skill := lockedSkill{name: entry.Key, span: entry.Span}
		origin := entry.Value.Get("source").Str()
		switch entry.Value.Get("sourceType").Str() {
		case "local":
			continue
		case "node_modules":
			skill.origin, _ = artifact.ParseNPM(origin)
		default:
			skill.origin = artifact.ParseSource(origin, entry.Value.Get("ref").Str())
		}
		skills = append(skills, skill)
	}
	return skills, err
}

func parseAPMLock(file *model.File) ([]lockedSkill, error) {
	root, err := source.ParseYAML(file)
	var skills []lockedSkill
	for _, entry := range root.Get("dependencies").Elements() {
		if repository := entry.Get("repo_url"); repository.Str() != "" {
			address := cmp.Or(entry.Get("host").Str(), "github.com") + "/" + repository.Text
			skills = append(skills, lockedSkill{
				name:   path.Base(cmp.Or(entry.Get("virtual_path").Str(), repository.Text)),
				span:   repository.Span,
				origin: artifact.ParseSource(address, entry.Get("resolved_commit").Str()),
			})
		}
	}
	return skills, err
}

// addLockedSkills adds a component for each provider that loads a locked skill, which its committed copy pins. A skill
// that no provider loads may be installed after checkout, so it is added for the default provider.
func (s *Snapshot) addLockedSkills(list *ComponentList) {
	if len(s.skillLocks) == 0 {
		return
	}
	filesByName := map[string][]model.ConfigFile{}
	for _, file := range s.ListFiles() {
		if file.Subject.Kind == model.KindSkill {
			name := path.Base(path.Dir(file.FoundAt))
			filesByName[name] = append(filesByName[name], file)
		}
	}
	for _, lock := range s.skillLocks {
		scope := path.Dir(lock.file.Path)
		skills, _ := lock.listSkills() // ListComponentGaps reports the error
		for _, skill := range skills {
			component := model.Component{Type: model.ComponentSkill, Name: skill.name, Definition: skill.span}
			for _, file := range filesByName[skill.name] {
				if tree.IsWithin(file.FoundAt, scope) {
					component.Subject, component.IsPinned = file.Subject, true
					list.add(component, skill.origin)
				}
			}
			if !component.IsPinned {
				component.Subject = model.Subject{Kind: model.KindSkill, Name: skill.name, Scope: scope}
				list.add(component, skill.origin)
			}
		}
	}
}
