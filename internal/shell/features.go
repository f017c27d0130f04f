package shell

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Feature is a set of syntax features beyond simple commands that `|`, `&&`, `||` or `;` join on one line.
type Feature uint32

// The features.
const (
	LineContinuation    Feature = 1 << iota // a newline after a backslash or an operator
	StatementTerminator                     // a newline between statements, or `;` after the last one
	Comment                                 // # text
	Negation                                // ! COMMAND
	TimeKeyword                             // time COMMAND
	BareAssignment                          // NAME=VALUE without a command
	SpecialCharacter                        // an unquoted leading tilde, brace, bracket or non-ASCII character
	ExtendedRedirect                        // <<, <<<, &> or &>>
	ExpandedHereDoc                         // << with an unquoted delimiter
	ArithmeticExpansion                     // $((1))
	LiteralSubstitution                     // $(cat <<'EOF' ...)
	CommandSubstitution                     // any other $(COMMAND)
	AssignedVariable                        // an expansion of $!, or of a variable that the script assigned
	ComplexVariable                         // any other ${...}
	ComputedArgument                        // a brace expansion, an escaped space, or a whole-argument substitution
	ExtendedWord                            // $'text', <(COMMAND) or an extended glob
	StderrPipe                              // |&
	ForLoop                                 // for
	Conditional                             // if, while or [[ ]]
	CompoundCommand                         // a subshell, block, function, case, coprocess or arithmetic command
	BackgroundJob                           // COMMAND &
)

// Has reports whether the sets intersect.
func (f Feature) Has(other Feature) bool { return f&other != 0 }

func (b *scriptBuilder) addFeatureIf(condition bool, feature Feature) {
	if condition {
		b.Features |= feature
	}
}

func (b *scriptBuilder) addFeatures(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.File:
		for i, statement := range node.Stmts {
			b.addFeatureIf(statement.Semicolon.IsValid() == (i == len(node.Stmts)-1), StatementTerminator)
		}
	case *syntax.Stmt:
		b.addFeatureIf(node.Background, BackgroundJob)
		b.addFeatureIf(node.Coprocess, CompoundCommand)
		b.addFeatureIf(node.Negated, Negation)
	case *syntax.BinaryCmd:
		b.addFeatureIf(node.Op == syntax.PipeAll, StderrPipe)
		b.addFeatureIf(node.Y.Pos().Line() != node.OpPos.Line(), LineContinuation)
	case *syntax.Redirect:
		isHereDoc := node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc
		isCombined := node.Op == syntax.RdrAll || node.Op == syntax.AppAll
		b.addFeatureIf(isHereDoc || isCombined || node.Op == syntax.WordHdoc, ExtendedRedirect)
		b.addFeatureIf(isHereDoc && node.Word.Lit() != "" && !strings.Contains(node.Word.Lit(), `\`), ExpandedHereDoc)
	case *syntax.CallExpr:
		b.addFeatureIf(slices.ContainsFunc(node.Args, isComputedArgument), ComputedArgument)
		b.addFeatureIf(len(node.Args) == 0, BareAssignment)
	case *syntax.SglQuoted:
		b.addFeatureIf(node.Dollar, ExtendedWord)
	case *syntax.ProcSubst, *syntax.ExtGlob:
		b.Features |= ExtendedWord
	case *syntax.ParamExp:
		b.addVariable(node)
	case *syntax.CmdSubst:
		b.addFeatureIf(isLiteralSubstitution(node), LiteralSubstitution)
		b.addFeatureIf(!isLiteralSubstitution(node), CommandSubstitution)
	case *syntax.Comment:
		b.Features |= Comment
	case *syntax.ForClause:
		b.Features |= ForLoop
	case *syntax.ArithmExp:
		b.Features |= ArithmeticExpansion
	case *syntax.TimeClause:
		b.Features |= TimeKeyword
	case *syntax.IfClause, *syntax.WhileClause, *syntax.TestClause:
		b.Features |= Conditional
	case *syntax.Subshell, *syntax.Block, *syntax.FuncDecl, *syntax.CaseClause, *syntax.ArithmCmd, *syntax.LetClause,
		*syntax.CoprocClause:
		b.Features |= CompoundCommand
	}
}

func (b *scriptBuilder) addVariable(expansion *syntax.ParamExp) {
	isPlain := expansion.Param != nil && expansion.Exp == nil && expansion.Repl == nil && expansion.Slice == nil
	switch {
	case isPlain && (b.assigned[expansion.Param.Value] || expansion.Param.Value == "!"):
		b.Features |= AssignedVariable
	case isPlain && expansion.Short:
		b.Variables = append(b.Variables, expansion.Param.Value)
	default:
		b.Features |= ComplexVariable
	}
}

func isComputedArgument(argument *syntax.Word) bool {
	for _, part := range argument.Parts {
		switch part := part.(type) {
		case *syntax.CmdSubst:
			return true
		case *syntax.Lit:
			if strings.Contains(part.Value, `\ `) {
				return true
			}
		case *syntax.DblQuoted:
			if len(part.Parts) != 1 {
				continue
			}
			if substitution, ok := part.Parts[0].(*syntax.CmdSubst); ok && !isLiteralSubstitution(substitution) {
				return true
			}
		}
	}
	return hasBraceExpansion(argument)
}

// isLiteralSubstitution reports whether substitution is `$(cat <<'EOF' ...)`, the usual form of a commit message.
func isLiteralSubstitution(substitution *syntax.CmdSubst) bool {
	if len(substitution.Stmts) != 1 {
		return false
	}
	statement := substitution.Stmts[0]
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 1 && len(call.Assigns) == 0 && call.Args[0].Lit() == "cat" &&
		len(statement.Redirs) == 1 && statement.Redirs[0].Op == syntax.Hdoc && statement.Redirs[0].Word.Lit() == ""
}

func hasBraceExpansion(argument *syntax.Word) bool {
	split := *argument // SplitBraces modifies its argument
	syntax.SplitBraces(&split)
	return slices.ContainsFunc(split.Parts, func(part syntax.WordPart) bool {
		_, ok := part.(*syntax.BraceExp)
		return ok
	})
}

func hasSpecialCharacter(unquoted string) bool {
	return strings.HasPrefix(unquoted, "~") || strings.ContainsAny(unquoted, "{}[]") ||
		strings.ContainsFunc(unquoted, func(char rune) bool { return char > unicode.MaxASCII })
}
