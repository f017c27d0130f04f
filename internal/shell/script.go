package shell

import (
	"slices"
	"strings"

	"agentgate/internal/xslices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Script is a command line in the form that a permission evaluator needs.
type Script struct {
	// Commands includes the commands in substitutions and compound commands.
	Commands []SimpleCommand
	Features Feature
	// Variables lists each $NAME that the script expands without assigning it first.
	Variables []string
	// HasRedirection includes the redirections that name no file, such as 2>&1.
	HasRedirection bool
}

// SimpleCommand is a program with its arguments and redirections.
type SimpleCommand struct {
	Assignments []Word // the assignments before the program
	Words       []Word
	Reads       []Word // the targets of input redirections
	Writes      []Word // the targets of output redirections
	// Redirections is the source text of all redirection operators and their targets, each after a space.
	Redirections string
	// IsRightOperand is set if the command follows |, && or ||.
	IsRightOperand bool
}

// Word is one argument.
type Word struct {
	Raw       string // the source text, including the preceding whitespace
	Value     string // the text without quotes
	IsDynamic bool   // the shell expands a variable or a command in it
	HasGlob   bool
}

// Program returns the name of the program, or "" if the command has none.
func (c SimpleCommand) Program() string {
	if len(c.Words) == 0 {
		return ""
	}
	return c.Words[0].Value
}

// Text returns the command's source text, without redirections and without quotes around the program.
func (c SimpleCommand) Text() string {
	var text strings.Builder
	for _, assignment := range c.Assignments {
		text.WriteString(assignment.Value + " ")
	}
	text.WriteString(c.Program())
	for i := 1; i < len(c.Words); i++ {
		text.WriteString(c.Words[i].Raw)
	}
	return strings.TrimSpace(text.String())
}

// RawText returns the command's source text, without redirections.
func (c SimpleCommand) RawText() string {
	var text strings.Builder
	for _, word := range slices.Concat(c.Assignments, c.Words) {
		if word.Raw == strings.TrimLeft(word.Raw, " \t") {
			text.WriteByte(' ')
		}
		text.WriteString(word.Raw)
	}
	return strings.TrimSpace(text.String())
}

// UnquotedText returns the values of Words, separated by single spaces.
func (c SimpleCommand) UnquotedText() string { return strings.Join(c.ListValues(), " ") }

// ListValues returns the values of Words.
func (c SimpleCommand) ListValues() []string {
	return xslices.Map(c.Words, func(word Word) string { return word.Value })
}

type scriptBuilder struct {
	Script
	text     string
	assigned map[string]bool
	isTimed  bool // the keyword `time` precedes the next command
	// rightOperands holds the statements that follow a binary operator.
	rightOperands map[*syntax.Stmt]bool
}

// ParseScript splits text into simple commands, and records which features of the syntax it uses.
func ParseScript(text string) (Script, error) {
	file, err := Parse(text, syntax.KeepComments(true))
	if err != nil {
		return Script{}, err
	}
	builder := scriptBuilder{text: text, assigned: map[string]bool{}, rightOperands: map[*syntax.Stmt]bool{}}
	builder.addFeatureIf(strings.Contains(text, "\\\n"), LineContinuation)
	syntax.Walk(file, builder.visitNode)
	return builder.Script, nil
}

func (b *scriptBuilder) visitNode(node syntax.Node) bool {
	b.addFeatures(node)
	switch node := node.(type) {
	case *syntax.Stmt:
		b.addStatement(node)
	case *syntax.BinaryCmd:
		b.rightOperands[node.Y] = true
	case *syntax.Assign:
		if node.Name != nil {
			b.assigned[node.Name.Value] = true
		}
	case *syntax.CmdSubst:
		return !isLiteralSubstitution(node)
	}
	return true
}

func (b *scriptBuilder) addStatement(statement *syntax.Stmt) {
	command := SimpleCommand{IsRightOperand: b.rightOperands[statement]}
	switch node := statement.Cmd.(type) {
	case *syntax.CallExpr:
		for _, assignment := range node.Assigns {
			command.Assignments = append(command.Assignments, b.newVerbatimWord(assignment))
		}
		if b.isTimed {
			command.Words = append(command.Words, Word{Raw: "time", Value: "time"})
			b.isTimed = false
		}
		for _, argument := range node.Args {
			command.Words = append(command.Words, b.newWord(argument))
		}
	case *syntax.DeclClause:
		command.Words = append(command.Words, b.newVerbatimWord(node.Variant))
		for _, assignment := range node.Args {
			command.Words = append(command.Words, b.newVerbatimWord(assignment))
		}
	case *syntax.TimeClause:
		b.isTimed = true
	}
	var redirections strings.Builder
	for _, redirect := range statement.Redirs {
		command.addRedirect(redirect.Op, b.newWord(redirect.Word))
		end := min(int(redirect.Word.End().Offset()), len(b.text))
		redirections.WriteString(" " + b.text[min(int(redirect.Pos().Offset()), end):end])
		b.HasRedirection = true
	}
	command.Redirections = redirections.String()
	if len(command.Assignments)+len(command.Words)+len(command.Reads)+len(command.Writes) > 0 {
		b.Commands = append(b.Commands, command)
	}
}

func (c *SimpleCommand) addRedirect(operator syntax.RedirOperator, target Word) {
	isDescriptor := strings.Trim(target.Value, "0123456789-") == ""
	switch {
	case target.Value == "/dev/null":
	case operator == syntax.Hdoc || operator == syntax.DashHdoc || operator == syntax.WordHdoc:
	case (operator == syntax.DplIn || operator == syntax.DplOut) && isDescriptor:
	case operator == syntax.RdrIn || operator == syntax.DplIn:
		c.Reads = append(c.Reads, target)
	default:
		c.Writes = append(c.Writes, target)
	}
}

func (b *scriptBuilder) newVerbatimWord(node syntax.Node) Word {
	end := min(int(node.End().Offset()), len(b.text))
	start := min(int(node.Pos().Offset()), end)
	spaceStart := len(strings.TrimRight(b.text[:start], " \t"))
	return Word{Raw: b.text[spaceStart:end], Value: b.text[start:end]}
}

func (b *scriptBuilder) newWord(node *syntax.Word) Word {
	word := b.newVerbatimWord(node)
	for _, part := range node.Parts {
		if literal, isLiteral := part.(*syntax.Lit); isLiteral {
			word.HasGlob = word.HasGlob || strings.ContainsAny(literal.Value, "*?[") && literal.Value != "["
			b.addFeatureIf(hasSpecialCharacter(literal.Value), SpecialCharacter)
		}
		word.IsDynamic = word.IsDynamic || isDynamic(part)
	}
	if !word.IsDynamic && strings.ContainsAny(word.Value, `"'\`) && !hasBraceExpansion(node) {
		// With an empty Config, Fields only removes quotes and backslashes.
		if fields, err := expand.Fields(&expand.Config{}, node); err == nil && len(fields) == 1 {
			word.Value = fields[0]
		}
	}
	return word
}

func isDynamic(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit, *syntax.SglQuoted:
		return false
	case *syntax.DblQuoted:
		return slices.ContainsFunc(part.Parts, isDynamic)
	}
	return true
}
