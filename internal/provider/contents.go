package provider

import (
	"fmt"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// Contents is the input of the rules that all providers share.
type Contents struct {
	Documents  []Document
	Programs   []ProgramList
	Unreadable []UnreadableSource
	Exposures  []ExposedJob
	// Problems holds the mistakes that the provider found while it loaded its files.
	Problems []Problem
	// ListSubjects returns each subject where it is defined. It is called only if the policy forbids something.
	ListSubjects func() []Subject
}

// ExposedJob is a workflow job that outsiders can control.
type ExposedJob struct {
	Subject  model.Subject
	Exposure *workflow.Exposure
}

// Document is a configuration file that a provider parses, whether or not it loads.
type Document struct {
	Subject model.Subject
	File    *model.File
	// Fields is the frontmatter or the root value. It is nil if the file does not parse.
	Fields *source.Value
	// Frontmatter is where suppression comments are read. It is zero for a file without frontmatter.
	Frontmatter model.Span
	// Parser identifies the provider and release that parsed File. Equal files with the same Parser have equal Fields.
	Parser string
}

// ProgramList is the programs that one file, plugin or workflow job defines.
type ProgramList struct {
	Subject model.Subject
	// Path is the defining file. It is empty for a plugin or a job.
	Path     string
	Programs []Program
}

// Program is a hook, an MCP server or a command.
type Program struct {
	Kind model.ProgramKind
	// Name is a server's name. Other programs may have none.
	Name string
	// Command, Args and URL are nil where the definition omits them. Without Args, Command is shell code.
	Command, Args, URL *source.Value
	// CanBlock is set for a hook whose event lets it stop an action.
	CanBlock bool
	// FollowCode returns the repository's code that the program runs.
	FollowCode func() program.Code
}

// GetNoun returns what messages call the program.
func (p Program) GetNoun() string {
	switch p.Kind {
	case model.ProgramHook:
		return "hook"
	case model.ProgramMCPServer:
		return "server"
	}
	return "command"
}

// ListWords returns Command followed by Args.
func (p Program) ListWords() []string { return append([]string{p.Command.Str()}, p.Args.Strings()...) }

// FormatCommand returns a text that identifies Command and Args.
func (p Program) FormatCommand() string {
	if p.Args == nil {
		return "line " + p.Command.Str()
	}
	return fmt.Sprintf("words %q", p.ListWords())
}

// UnreadableSource is a path from which configuration may load, and which cannot be reviewed.
type UnreadableSource struct {
	Subject model.Subject // its Name is the path
	// Message is a complete explanation for a finding.
	Message string
}

// Problem is a mistake that is reported as a finding.
type Problem struct {
	Subject model.Subject
	RuleID  string
	// Severity is empty for the rule's default.
	Severity model.Severity
	Span     model.Span
	// Value identifies the finding when its line moves.
	Value   string
	Message string
}
