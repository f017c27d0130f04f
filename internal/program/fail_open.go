package program

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/program/analysis"
	"agentgate/internal/xslices"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/shell"
)

// FailOpenKind is a reason why a guard stops blocking in ordinary use.
type FailOpenKind uint8

// The kinds, from the most severe to the least.
const (
	// DiscardedStatus is a script whose exit status the command discards, as with `|| true` or a pipeline.
	DiscardedStatus FailOpenKind = iota
	// RelativePath is a script that is not found after the session changes its directory.
	RelativePath
	// UnquotedVariable is a script that is not found if the project's path contains a space.
	UnquotedVariable
)

// FailOpen is a part of a guard's command that lets a denied call run.
type FailOpen struct {
	Kind FailOpenKind
	// Word is the source text that names the script.
	Word string
	// Replacement is the correct form of Word. It is empty if there is none.
	Replacement string
}

// ListFailOpens returns the defects of a guard's command line, the most severe first. c is the guard's code.
func (c Code) ListFailOpens() []FailOpen {
	file, err := shell.Parse(c.command.Line)
	if err != nil || len(c.ListEntryPoints()) == 0 {
		return nil
	}
	search := failOpenSearch{Code: c}
	search.visitStatements(file.Stmts, false)
	slices.SortStableFunc(search.found, func(a, b FailOpen) int { return cmp.Compare(a.Kind, b.Kind) })
	return search.found
}

type failOpenSearch struct {
	Code
	found            []FailOpen
	changesDirectory bool
}

// visitStatements takes isDiscarded for statements whose exit status is not the command's.
func (s *failOpenSearch) visitStatements(statements []*syntax.Stmt, isDiscarded bool) {
	// These forms can preserve the status of an earlier statement.
	isPreserved := strings.Contains(s.command.Line, "$?") || strings.Contains(s.command.Line, "set -")
	for i, statement := range statements {
		isOverwritten := i < len(statements)-1 && !isPreserved
		s.visitCommand(statement.Cmd, isDiscarded || isOverwritten || statement.Background)
	}
}

func (s *failOpenSearch) visitCommand(command syntax.Command, isDiscarded bool) {
	switch command := command.(type) {
	case *syntax.BinaryCmd:
		isLeftDiscarded := isDiscarded
		switch command.Op {
		case syntax.OrStmt:
			isLeftDiscarded = isSuccessful(command.Y)
		case syntax.Pipe, syntax.PipeAll:
			isLeftDiscarded = !strings.Contains(s.command.Line, "pipefail") &&
				!strings.Contains(s.command.Line, "PIPESTATUS")
		}
		s.visitCommand(command.X.Cmd, isLeftDiscarded)
		s.visitCommand(command.Y.Cmd, isDiscarded)
	case *syntax.Subshell:
		s.visitStatements(command.Stmts, isDiscarded)
	case *syntax.Block:
		s.visitStatements(command.Stmts, isDiscarded)
	case *syntax.IfClause:
		for clause := command; clause != nil; clause = clause.Else {
			s.visitStatements(clause.Then, isDiscarded)
		}
	case *syntax.CallExpr:
		s.visitCall(command, isDiscarded)
	}
}

func isSuccessful(statement *syntax.Stmt) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return false
	}
	words := shell.UnquoteWords(call.Args)
	return shell.ContainsWord("true : echo printf", words[0]) || slices.Equal(words, []string{"exit", "0"})
}

func (s *failOpenSearch) visitCall(call *syntax.CallExpr, isDiscarded bool) {
	if len(call.Args) == 0 || shell.ContainsWord("[ test", call.Args[0].Lit()) {
		return
	}
	s.changesDirectory = s.changesDirectory || call.Args[0].Lit() == "cd"
	for _, word := range call.Args {
		text := s.command.Line[word.Pos().Offset():word.End().Offset()]
		script, isScript := s.resolveScriptWord(text)
		if !isScript {
			s.changesDirectory = s.changesDirectory || shell.ContainsWord("-C --directory --cwd --prefix", text)
			continue
		}
		add := func(kind FailOpenKind, replacement string) {
			s.found = append(s.found, FailOpen{Kind: kind, Word: text, Replacement: replacement})
		}
		if isDiscarded && s.blocksByStatus() {
			add(DiscardedStatus, "")
		}
		if _, isUnquoted := word.Parts[0].(*syntax.ParamExp); isUnquoted {
			add(UnquotedVariable, `"`+strings.ReplaceAll(text, `"`, "")+`"`)
		}
		if variable := s.findProjectVariable(); script.isRelative && !s.changesDirectory && variable != "" {
			add(RelativePath, `"$`+variable+"/"+script.relativePath+`"`)
		}
		return // the remaining words are the script's arguments
	}
}

// blocksByStatus reports whether the guard has no decision on standard output, which works with any exit status of 0.
func (c Code) blocksByStatus() bool {
	return !slices.ContainsFunc(c.Files, func(file File) bool { return analysis.PrintsDecision(file.Text()) })
}

// findProjectVariable returns the variable that contains the directory in which the command starts, or "".
func (c Code) findProjectVariable() string {
	return xslices.Find(slices.Sorted(maps.Keys(c.command.DirectoryVariables)), func(name string) bool {
		return c.command.DirectoryVariables[name] == c.command.Dir && name != c.command.PluginRootVariable
	})
}
