package analysis

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/lazy"
	"agentgate/internal/shell"
)

var (
	// shellDirective matches the comments that the kernel, nix-shell, mise or Slurm reads.
	shellDirective = lazy.Regexp(`^(?:!|\s*\[?(?:MISE|USAGE|SBATCH))`)
	// plainLiteral matches text that has the same meaning with and without quotes.
	plainLiteral = lazy.Regexp(`^[\w./@:,+-]+$`)
)

// printShell returns node's source text on one line.
func printShell(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&text, node) // a strings.Builder returns no error
	return text.String()
}

// listDirectives returns the comments of text that a tool reads. It reports false if the parser and bash may disagree
// on where a comment ends.
func listDirectives(text string) (directives []string, isExact bool) {
	file, err := shell.Parse(text, syntax.KeepComments(true))
	if err != nil || strings.Contains(text, "\r") {
		return nil, false
	}
	isExact = true
	syntax.Walk(file, func(node syntax.Node) bool {
		if comment, isComment := node.(*syntax.Comment); isComment {
			isExact = isExact && !strings.HasSuffix(strings.TrimSpace(comment.Text), `\`)
			if shellDirective().MatchString(comment.Text) {
				directives = append(directives, comment.Hash.String()+comment.Text)
			}
		}
		return true
	})
	return directives, isExact
}

// canonicalizeShell returns one text for all spellings of file, which has no comments. It modifies file.
func canonicalizeShell(file *syntax.File, source Source) string {
	directives, isExact := listDirectives(source.Text)
	if !isExact {
		return source.Text
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			node.Short = node.Short && !node.Dollar.IsValid()
		case *syntax.CmdSubst:
			node.Backquotes = false
		case *syntax.CallExpr:
			for _, word := range node.Args {
				word.Parts = mergeQuotes(word.Parts)
			}
		}
		return true
	})
	if source.ResolvePath != nil {
		syntax.Walk(file, func(node syntax.Node) bool {
			if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 1 {
				// `bash SCRIPT` is `SCRIPT` if its #! line names bash.
				if name := source.GetInterpreter(
					printShell(call.Args[1]),
				); name != "" &&
					name == unquoteWord(call.Args[0]) {
					call.Args = call.Args[1:]
				}
			}
			if word, isWord := node.(*syntax.Word); isWord {
				if resolved := source.ResolvePath(printShell(word)); resolved != "" {
					word.Parts = []syntax.WordPart{&syntax.Lit{Value: resolved}}
				}
			}
			return true
		})
	}
	return strings.Join(append(directives, printShell(file)), "\n")
}

// mergeQuotes puts plain literals in double quotes, and joins adjacent quoted parts.
func mergeQuotes(parts []syntax.WordPart) []syntax.WordPart {
	var merged []syntax.WordPart
	var open *syntax.DblQuoted
	for _, part := range parts {
		var quoted []syntax.WordPart
		switch part := part.(type) {
		case *syntax.Lit:
			if plainLiteral().MatchString(part.Value) {
				quoted = []syntax.WordPart{part}
			}
		case *syntax.SglQuoted:
			if !part.Dollar && part.Value != "" && !strings.ContainsAny(part.Value, "$`\\\"!") {
				quoted = []syntax.WordPart{&syntax.Lit{Value: part.Value}}
			}
		case *syntax.DblQuoted:
			if !part.Dollar {
				quoted = part.Parts
			}
		}
		// Quoting also affects the brace expansions, globs and tildes of the other parts.
		if _, isLiteral := part.(*syntax.Lit); isLiteral && quoted == nil {
			return parts
		}
		switch {
		case len(quoted) == 0:
			open = nil
			merged = append(merged, part)
		case open == nil:
			open = &syntax.DblQuoted{Parts: append([]syntax.WordPart(nil), quoted...)}
			merged = append(merged, open)
		default:
			open.Parts = append(open.Parts, quoted...)
		}
	}
	return merged
}
