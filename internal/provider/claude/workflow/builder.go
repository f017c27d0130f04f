package workflow

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/frontmatter"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// A builder converts the inputs and flags of one step.
type builder struct {
	*Job
	release  *catalog.Release
	readFile func(path string) *model.File
	version  actionVersion
	// flags is the settings file that is equivalent to the step's flags and inputs.
	flags *settings.File
}

func newEmptySettings(step model.Span) *settings.File {
	root := &source.Value{Kind: source.Map, Span: step}
	return &settings.File{Document: settings.Document{Source: step.File, Root: root}}
}

func (b *builder) addAllowRules(list workflow.Word) {
	b.flags.Allow = append(b.flags.Allow, b.readRules(list, b.AddOption)...)
}

func (b *builder) addDenyRules(list workflow.Word) {
	b.flags.Deny = append(b.flags.Deny, b.readRules(list, b.AddUnknownOption)...)
}

// readRules passes each part of list that it cannot parse to addOption.
func (b *builder) readRules(list workflow.Word, addOption func(string, workflow.Word, model.Effect)) []settings.Rule {
	entries := list.SplitWith(
		func(text string) []string { return frontmatter.Split(strings.ReplaceAll(text, "\n", " ")) },
	)
	if len(entries) > settings.MaxRules {
		addOption("tools", list, model.EffectUnreadable)
		return nil
	}
	var rules []settings.Rule
	for _, word := range entries {
		rule := settings.ParseRule(word.Text, word.Span)
		if workflow.HasUnknownPart(rule.Name) || strings.HasPrefix(word.Text, "$") ||
			strings.HasPrefix(rule.Specifier, "${{") {
			addOption("tools", word, model.EffectUnreadable)
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (b *builder) setMode(mode workflow.Word) {
	if !slices.Contains(catalog.PermissionModes, mode.Text) {
		b.AddUnknownOption("--permission-mode", mode, model.EffectUnreadable)
		return
	}
	// --dangerously-skip-permissions has precedence over --permission-mode, in either order.
	if b.ModeFlag.Text != "bypassPermissions" {
		b.ModeFlag = mode
	}
}

func (b *builder) addDirectory(directory workflow.Word) {
	list := b.flags.Root.Get("permissions").Get("additionalDirectories")
	if list == nil {
		list = b.setValue(directory.Span, source.List, "", "permissions", "additionalDirectories")
	}
	list.Items = append(list.Items, &source.Value{Kind: source.String, Text: directory.Text, Span: directory.Span})
}

// setValue puts a value into the settings that represent the flags, and returns it.
func (b *builder) setValue(span model.Span, kind source.Kind, text string, keys ...string) *source.Value {
	parent := b.flags.Root
	for _, key := range keys[:len(keys)-1] {
		if parent.Get(key) == nil {
			child := &source.Value{Kind: source.Map, Span: span}
			parent.Fields = append(parent.Fields, source.Field{Key: key, Span: span, Value: child})
		}
		parent = parent.Get(key)
	}
	value := &source.Value{Kind: kind, Text: text, Span: span}
	parent.Fields = append(parent.Fields, source.Field{Key: keys[len(keys)-1], Span: span, Value: value})
	return value
}

func (b *builder) addSettings(value workflow.Word) {
	value = b.resolveWrittenFile(value)
	file := b.readJSON(value)
	if file == nil {
		b.AddUnknownOption("settings", value, model.EffectUnreadable)
		return
	}
	read := settings.Read(file, b.release)
	if read.Problem != nil {
		b.AddUnknownOption("settings", workflow.Word{Text: file.Text, Span: value.Span}, model.EffectUnreadable)
		return
	}
	b.Settings = append(b.Settings, read)
}

func (b *builder) addServers(value workflow.Word) {
	value = b.resolveWrittenFile(value)
	file := b.readJSON(value)
	if file == nil {
		b.AddOption("MCP configuration", value, model.EffectUnreadable)
		return
	}
	read := settings.ReadMCP(file, false)
	if read.Problem != nil {
		b.AddOption("MCP configuration", workflow.Word{Text: file.Text, Span: value.Span}, model.EffectUnreadable)
		return
	}
	b.Servers = append(b.Servers, read.Servers...)
}

// resolveWrittenFile returns the content that an earlier step wrote to the path value, or else value.
func (b *builder) resolveWrittenFile(value workflow.Word) workflow.Word {
	if content, _ := b.ResolveFile(value); content.Text != "" {
		return content
	}
	return value
}

// readJSON returns the JSON that a value contains or names. It returns nil for a file that is not in the repository.
func (b *builder) readJSON(value workflow.Word) *model.File {
	text := strings.TrimSpace(value.Text)
	if strings.HasPrefix(text, "{") {
		// Leading newlines give the JSON the line numbers that it has in the workflow.
		line := value.Slice("{").Span.Location().Line
		return &model.File{Path: value.Span.File.Path, Text: strings.Repeat("\n", line-1) + text}
	}
	if _, filePath := b.ResolveFile(value); filePath != "" {
		return b.readFile(filePath)
	}
	return nil
}
