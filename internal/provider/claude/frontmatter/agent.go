package frontmatter

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
)

// File is an agent file, whether or not Claude Code loads it.
type File struct {
	Source *model.File
	Frontmatter
	// Skip says why Claude Code does not load the file. It is nil for an agent.
	Skip *model.Problem
	// Oversized is set for a file over 1 MiB, whose text was never read.
	Oversized bool

	Name           string
	Description    string
	Tools          List
	Disallowed     List
	Model          string
	PermissionMode string
	Memory         string
	Effort         string
	Background     bool
	Worktree       bool
	Skills         []settings.Rule
	Hooks          settings.Hooks
	Servers        []settings.Server
	ServerProblems []*model.Problem
}

// Parse reads a file of a project's or a user's agents directory.
func Parse(src *model.File, release *catalog.Release) *File {
	f := parseCommonFields(src, release)
	f.Name = f.Fields.Get("name").Str()
	f.PermissionMode = f.readEnum("permissionMode", catalog.PermissionModes)
	f.Hooks = settings.ReadHooks(f.Fields.Get("hooks"))
	f.readServers()
	f.Skip = f.Broken
	if f.Skip == nil {
		missing := cmp.Or(f.requireText("name"), f.requireText("description"))
		f.Skip = cmp.Or(missing, f.checkName(release), f.checkHooks(release))
	}
	return f
}

// ParseInPlugin reads a plugin's agent, which loads whatever its frontmatter lacks. Its name is prefix
// followed by the name that it declares, or else by stem.
func ParseInPlugin(src *model.File, release *catalog.Release, prefix, stem string) *File {
	f := parseCommonFields(src, release)
	f.Name = prefix + cmp.Or(convertToName(f.Fields.Get("name")), stem)
	if f.Unreadable {
		f.Skip = f.Broken
	}
	return f
}

// convertToName turns any value into text, as JavaScript does.
func convertToName(value *source.Value) string {
	if value.Is(source.List) {
		return strings.Join(value.Strings(), ",")
	}
	if value == nil || value.IsBool(false) {
		return ""
	}
	return value.Text
}

func parseCommonFields(src *model.File, release *catalog.Release) *File {
	f := &File{Source: src, Frontmatter: ReadFrontmatter(src, release)}
	f.Description = f.Fields.Get("description").Str()
	f.Tools = ReadList(f.Fields.Field("tools"))
	f.Disallowed = ReadList(f.Fields.Field("disallowedTools"))
	skills := ReadList(f.Fields.Field("skills"))
	f.Skills = skills.Entries
	f.limitLists(f.Tools, f.Disallowed, skills)
	f.Model = strings.TrimSpace(f.Fields.Get("model").Str())
	f.Memory = f.readEnum("memory", catalog.MemoryScopes)
	f.Worktree = f.readEnum("isolation", catalog.Isolations) != ""
	if effort := f.Fields.Get("effort"); effort != nil {
		f.Effort = effort.Text
	}
	background := f.Fields.Get("background")
	f.Background = background.IsBool(true) || background.Str() == "true"
	return f
}

// Anchor returns where to report on the agent as a whole: its name, or the file's first line.
func (f *File) Anchor() model.Span {
	if name := f.Fields.Get("name"); name != nil {
		return name.Span
	}
	return f.Source.LineAt(0)
}

// readEnum returns a field's value if it is one of the valid ones.
func (f *File) readEnum(key string, valid []string) string {
	if value := f.Fields.Get(key).Str(); slices.Contains(valid, value) {
		return value
	}
	return ""
}

func (f *File) requireText(key string) *model.Problem {
	field := f.Fields.Field(key)
	switch {
	case field.Value == nil:
		for _, other := range f.Fields.Entries() {
			if _, near := display.FindNearest(other.Key, []string{key}); near {
				return MissingField.At(other.Span, "it has no `%s`; %s is another key", key, display.Quote(other.Key))
			}
		}
		return MissingField.At(f.Anchor(), "it has no `%s`", key)
	case field.Value.Str() != "":
		return nil
	case field.Value.Is(source.Null) || field.Value.Is(source.String):
		return MissingField.At(field.Span, "its `%s` is empty", key)
	}
	const cause = "YAML reads its `%s` as %s, not as text; put it in quotes"
	return MissingField.At(field.Span, cause, key, field.Value.Kind)
}

func (f *File) checkName(release *catalog.Release) *model.Problem {
	switch {
	case strings.HasPrefix(f.Name, "-"):
		return BadName.At(f.Anchor(), "its name starts with `-`")
	case release.RejectsColonInName && strings.Contains(f.Name, ":"):
		return BadName.At(f.Anchor(), "its name holds `:`, which is kept for plugins")
	case release.MaxName > 0 && len(f.Name) > release.MaxName && len(utf16.Encode([]rune(f.Name))) > release.MaxName:
		return BadName.At(f.Anchor(), "its name is over %d characters long", release.MaxName)
	}
	return nil
}

func (f *File) checkHooks(release *catalog.Release) *model.Problem {
	bad := cmp.Or(f.Hooks.BadGuard, settings.FindMisplacedGuard(f.Fields))
	if bad == nil || !release.RejectsBadGuards {
		return nil
	}
	return BadHooks.At(bad.Span, "%s", bad.Cause)
}

func (f *File) readServers() {
	list := f.Fields.Get("mcpServers")
	if list != nil && !list.Is(source.List) && !list.Is(source.Null) {
		problem := model.NewProblem(f.GetKeySpan("mcpServers"), "`mcpServers` must be a list, each entry after a `- `")
		f.ServerProblems = append(f.ServerProblems, problem)
	}
	for _, item := range list.Elements() {
		server, problem := readServer(item)
		if problem != nil {
			f.ServerProblems = append(f.ServerProblems, problem)
		} else {
			f.Servers = append(f.Servers, server)
		}
	}
}

// readServer reads a server's name, or a map from one name to its definition.
func readServer(item *source.Value) (settings.Server, *model.Problem) {
	if entries := item.Entries(); len(entries) == 1 {
		return settings.ReadServer(entries[0])
	}
	if item.Str() == "" {
		const cause = "an entry of `mcpServers` must be a name, or one name with its settings below it"
		return settings.Server{}, model.NewProblem(item.Span, cause)
	}
	return settings.Server{Name: item.Text, Span: item.Span}, nil
}
