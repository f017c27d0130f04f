package discovery

import (
	"path"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/source"
	"agentgate/internal/tree"
)

const skillFileName = "SKILL.md"

// maxSkillDepth is how far below a skills directory we look for a SKILL.md that is too deep to load.
const maxSkillDepth = 3

// A skillFile is a skill or command that has been found but not parsed.
type skillFile struct {
	*provider.OpenFile
	skill *Skill
	// skipCode is set if the file's path keeps it from loading.
	skipCode model.ProblemCode
	// declared is set for a command that a manifest defines by name. Its allowedTools then replace the file's.
	declared     bool
	allowedTools source.Field
}

// findSkills adds each NAME/SKILL.md in a skills directory, and the files that were meant as one.
func (d *discovery) findSkills(scope *Scope, entryPath string) {
	root := d.FollowAnyCase(&scope.UnreadableSources, entryPath)
	if !root.IsDirectory() || !d.claimPath(scope, "skills", root) {
		return
	}
	// In a plugin, the directory may be a skill itself.
	if scope.Kind == ScopePlugin && d.findSkillIn(scope, root, 1) {
		return
	}
	for _, found := range d.ListChildren(&scope.UnreadableSources, root, nil) {
		name := path.Base(found.FoundAt)
		if found.IsDirectory() {
			d.findSkillsBelow(scope, found, 1)
		} else if path.Ext(name) == ".md" {
			d.addSkill(scope, found, strings.TrimSuffix(name, ".md"), frontmatter.WrongDepth)
		}
	}
}

func (d *discovery) findSkillsBelow(scope *Scope, directory tree.Target, depth int) {
	if d.findSkillIn(scope, directory, depth) || depth == maxSkillDepth {
		return
	}
	if _, isPlugin := d.FindChild(directory.Path, pluginDir); isPlugin {
		return
	}
	for _, entry := range d.List(directory.Path) {
		entryPath := tree.Join(directory.FoundAt, entry.Name())
		if entry.Kind == tree.KindDirectory && entry.Name() != "node_modules" && d.CountVisits(1) &&
			!d.SkipIgnored(entryPath) {
			d.findSkillsBelow(scope, tree.Target{Entry: entry, FoundAt: entryPath, Exists: true}, depth+1)
		}
	}
}

// findSkillIn adds the directory's SKILL.md, in any letter case, and reports whether there is one.
func (d *discovery) findSkillIn(scope *Scope, directory tree.Target, depth int) bool {
	name := path.Base(directory.FoundAt)
	if directory.FoundAt == "." {
		name = scope.Plugin
	}
	entries := d.ListSpellings(directory.Path, skillFileName)
	for _, entry := range entries {
		found := tree.Target{Entry: entry, Exists: true}
		if entry.Kind != tree.KindFile {
			found = d.Follow(&scope.UnreadableSources, entry.Path)
		}
		found.FoundAt = tree.Join(directory.FoundAt, entry.Name())
		switch {
		case !found.IsFile() || d.SkipIgnored(found.FoundAt):
		case depth > 1:
			d.addSkill(scope, found, name, frontmatter.WrongDepth)
		case entry.Name() != skillFileName:
			d.addSkill(scope, found, name, frontmatter.WrongFileName)
		default:
			d.addSkill(scope, found, name, "")
		}
	}
	return len(entries) > 0
}

// findCommands adds the Markdown files under a commands directory. A directory there with a SKILL.md is one
// command, and its other files do not load (recorded on 2.1.358).
func (d *discovery) findCommands(scope *Scope, entryPath string) {
	root := d.FollowAnyCase(&scope.UnreadableSources, entryPath)
	if !root.IsDirectory() || !d.claimPath(scope, "commands", root) {
		return
	}
	walker := provider.Walker{Reader: d.Reader, Sources: &scope.UnreadableSources}
	walker.Visit = func(file tree.Target) bool {
		dir, fileName := tree.Split(file.FoundAt)
		extension := path.Ext(fileName)
		if !strings.EqualFold(extension, ".md") {
			return false
		}
		name := getNamespace(root.FoundAt, file.FoundAt) + strings.TrimSuffix(fileName, extension)
		var skipCode model.ProblemCode
		switch {
		case extension != ".md" && scope.Kind != ScopePlugin:
			skipCode = frontmatter.WrongExtension
		case strings.EqualFold(fileName, skillFileName):
			name = path.Base(dir)
			if dir != root.FoundAt {
				name = getNamespace(root.FoundAt, dir) + name
			}
		case scope.Kind != ScopePlugin && d.Resolve(tree.Join(dir, skillFileName)).IsFile():
			return false
		}
		d.addCommand(scope, file, name, skipCode)
		return skipCode == ""
	}
	walker.Walk(root)
}

func (d *discovery) addCommand(scope *Scope, found tree.Target, name string, skipCode model.ProblemCode) *skillFile {
	added := d.addSkill(scope, found, name, skipCode)
	if added != nil {
		added.skill.IsCommand = true
	}
	return added
}

// addSkill returns nil if the file is left out.
func (d *discovery) addSkill(scope *Scope, found tree.Target, name string, skipCode model.ProblemCode) *skillFile {
	if len(d.skillFiles) >= provider.MaxFiles {
		d.Fail(provider.ErrTooManySkills)
		return nil
	}
	_, lastName, _ := strings.CutLast(":"+name, ":")
	if d.omitsOtherSkills && found.Path != d.CheckedPath && found.FoundAt != d.CheckedPath &&
		!strings.Contains(d.CheckedPath, lastName) {
		return nil
	}
	opened := d.OpenLater(found)
	if opened == nil {
		return nil
	}
	skill := &Skill{Name: scope.qualifyName(name), FoundAt: found.FoundAt, Home: scope}
	added := &skillFile{OpenFile: opened, skill: skill, skipCode: skipCode}
	d.skillFiles = append(d.skillFiles, added)
	return added
}

// qualifyName puts a plugin's name before the name of one of its skills.
func (s *Scope) qualifyName(name string) string {
	if s.Kind != ScopePlugin || strings.HasPrefix(name, s.Plugin+":") {
		return name
	}
	return s.Plugin + ":" + name
}

// parseSkills parses the files that are ready.
func (d *discovery) parseSkills() {
	iter.ForEach(d.skillFiles, func(element **skillFile) {
		file := *element
		if file.IsReady && file.skill.Skill == nil {
			file.skill.Skill = d.parse(file.OpenFile, file.skill.FoundAt, func() *frontmatter.Skill {
				return frontmatter.ParseSkill(file.Source(), d.Release, path.Dir(file.skill.FoundAt))
			})
		}
	})
}

// addSkills adds the parsed skills to their scopes.
func (d *discovery) addSkills() {
	type scopedPath struct {
		scope *Scope
		path  string
	}
	// A manifest can name a file that a directory also holds, perhaps too deep to load from there.
	chosen := map[scopedPath]*skillFile{}
	for _, file := range d.skillFiles {
		key := scopedPath{scope: file.skill.Home, path: file.skill.FoundAt}
		if chosen[key] == nil || chosen[key].skipCode != "" {
			chosen[key] = file
		}
	}
	for _, file := range d.skillFiles {
		scope := file.skill.Home
		isChosen := chosen[scopedPath{scope: scope, path: file.skill.FoundAt}] == file
		if file.IsReady && (isChosen || file.declared) {
			d.finishSkill(file)
			scope.Skills = append(scope.Skills, file.skill)
		}
	}
}

func (d *discovery) finishSkill(file *skillFile) {
	skill := file.skill
	if file.allowedTools.Value != nil {
		changed := *skill.Skill
		changed.AllowedTools = frontmatter.ReadSkillTools(file.allowedTools)
		skill.Skill = &changed
	}
	start := skill.Source.LineAt(0)
	switch {
	case file.TooLarge:
		skill.Skip = newTooLargeProblem(skill.Source)
	case file.skipCode == frontmatter.WrongExtension:
		skill.Skip = newWrongExtensionProblem(skill.Source)
	case file.skipCode == frontmatter.WrongDepth:
		skill.Skip = file.skipCode.At(start, "a skill must be `NAME/SKILL.md`, directly inside the skills directory")
	case file.skipCode == frontmatter.WrongFileName:
		skill.Skip = file.skipCode.At(start, "on Linux, its name must be `SKILL.md` in exactly that letter case")
		if len(skill.AllowedTools.Entries)+len(skill.Hooks)+len(skill.Commands) > 0 {
			cause := provider.DescribeWrongCase(skillFileName)
			d.ReportUnreadable(
				&skill.Home.UnreadableSources,
				tree.Unreadable{Path: file.Path, Cause: cause, Identity: file.Identity()},
			)
		}
	case skill.Unreadable:
		d.ReportUnreadable(
			&skill.Home.UnreadableSources,
			tree.Unreadable{Path: file.Path, Cause: skill.Broken.Cause, Identity: file.Identity()},
		)
	}
}

// indexSkills gives each name its skill. A skill beats a command, and a real name beats a declared one.
func (d *discovery) indexSkills() {
	for _, scope := range d.Scopes {
		if len(scope.Skills) == 0 {
			continue
		}
		scope.skillsByName = make(map[string]*Skill, len(scope.Skills))
		for _, skill := range scope.Skills {
			if skill.Skip != nil {
				continue
			}
			first := getOrAdd(scope.skillsByName, skill.Name, func() *Skill { return skill })
			if skill.IsCommand && !first.IsCommand && scope.Kind == ScopeProject {
				const cause = "the skill %s has the same name, and a skill replaces a command"
				skill.Skip = frontmatter.Shadowed.At(skill.Source.LineAt(0), cause, display.Quote(first.FoundAt))
			}
		}
		for _, skill := range scope.Skills {
			if skill.Skip == nil && skill.DeclaredName != "" {
				getOrAdd(scope.skillsByName, scope.qualifyName(skill.DeclaredName), func() *Skill { return skill })
			}
		}
		if scope.Kind != ScopePlugin {
			continue
		}
		for name, skill := range scope.skillsByName {
			getOrAdd(d.pluginSkills, name, func() *Skill { return skill })
		}
	}
}

func (d *discovery) findPreloadedSkills() {
	for _, scope := range d.Scopes {
		for _, agent := range scope.Agents {
			for _, name := range agent.Skills {
				skill := d.FindSkill(scope, name.Text)
				if skill == nil {
					continue
				}
				if agent.Preloaded == nil {
					agent.Preloaded = map[string]*Skill{}
				}
				agent.Preloaded[name.Text] = skill
			}
		}
	}
}

// FindSkill returns the skill or command that a name means in a scope, or nil. It looks in the scope,
// then in the projects around it, and for PLUGIN:NAME in the tree's plugins.
func (s *Snapshot) FindSkill(scope *Scope, name string) *Skill {
	if skill := scope.skillsByName[scope.qualifyName(name)]; skill != nil {
		return skill
	}
	for _, dir := range tree.ListAncestors(scope.Dir) {
		if project := s.projects[dir]; project != nil && project.skillsByName[name] != nil {
			return project.skillsByName[name]
		}
	}
	return s.pluginSkills[name]
}
