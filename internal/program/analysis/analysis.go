// Package analysis tokenizes source code, so that two versions of a program can be compared by their behaviour.
// Code that cannot be tokenized with certainty is compared as text.
package analysis

import (
	"path"
	"strings"
	"unicode/utf8"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
	"agentgate/internal/shell"
)

// The languages that have no entry in shell's table of interpreters.
const (
	LanguageGo   shell.Language = "go"
	LanguageData shell.Language = "data" // a file that loads no code
)

// Source is the input of Analyze.
type Source struct {
	Language shell.Language
	Path     string
	Text     string
	// ResolvePath returns the canonical form of a shell word that names a script, or "". It may be nil.
	ResolvePath func(word string) string
	// GetInterpreter returns the program in the #! line of the script that word names, or "". It is set with ResolvePath.
	GetInterpreter func(word string) string
}

// Summary is what a source text does.
type Summary struct {
	// Digest is equal for two texts that differ only in comments, layout, quoting or the versions of Artifacts.
	Digest    string
	Artifacts []artifact.Artifact
	Behaviors []Behavior
	// BlockingLines contains the line of each statement that blocks a call, if the code is a hook.
	BlockingLines []int
}

// selfReference matches the expressions with which a script can read its own comments.
var selfReference = lazy.Regexp(`\$\{?0\b|BASH_SOURCE|__file__|__filename|import\.meta|getsource`)

// Analyze returns the summary of source.
func Analyze(source Source) *Summary {
	summary := &Summary{}
	canonical := summary.scan(source, 0)
	evaluatesItself := summary.Has(Evaluation) && selfReference().MatchString(source.Text)
	if evaluatesItself || !utf8.ValidString(source.Text) || strings.Contains(source.Text, "\x00") {
		canonical = source.Text
	}
	for _, found := range summary.Artifacts[:min(len(summary.Artifacts), maxArtifacts)] {
		canonical = strings.ReplaceAll(canonical, found.Spec, found.Name)
	}
	summary.Digest = model.Digest(string(source.Language), canonical)
	return summary
}

const (
	// maxInlineDepth bounds the nesting of code in strings, as in `sh -c "node -e CODE"`.
	maxInlineDepth = 3
	// maxArtifacts bounds the artifacts whose versions are removed from Digest.
	maxArtifacts = 20
)

// scan adds the behaviours of source to s, and returns its canonical text.
func (s *Summary) scan(source Source, depth int) string {
	switch source.Language {
	case LanguageData:
		s.scanData(source.Text)
		return source.Text
	case shell.LanguagePOSIX:
		if canonical, isParsed := s.scanShell(source, depth); isParsed {
			return canonical
		}
	}
	tokens, isExact := tokenize(source)
	s.scanTokens(tokens, depth)
	if !isExact {
		return source.Text
	}
	return joinTokens(tokens)
}

// tokenize reports false if the tokens are only approximate.
func tokenize(source Source) (tokens []token, isExact bool) {
	switch source.Language {
	case shell.LanguageJavaScript:
		tokens, isExact = tokenizeJavaScript(source.Text)
		// The lexer does not know JSX, whose text can look like a comment.
		isExact = isExact && !strings.HasSuffix(path.Ext(source.Path), "x")
	case shell.LanguagePython:
		tokens, isExact = tokenizePython(source.Text)
	case LanguageGo:
		tokens, isExact = tokenizeGo(source.Text)
	}
	if !isExact {
		return tokenizeLines(source.Text), false
	}
	return tokens, true
}

// composeSetting matches the lines of a compose file that select an image, or weaken a container's isolation.
var composeSetting = lazy.Regexp(
	`^\s*(?:image:\s*["']?([\w./-]+)|privileged:\s*true|(?:pid|ipc|network_mode):\s*["']?host|cap_add:)`,
)

// scanData adds the behaviours of a configuration file.
func (s *Summary) scanData(text string) {
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		switch match := composeSetting().FindStringSubmatch(line); {
		case match == nil:
		case match[1] != "":
			s.add(Package, match[1], lineNumber)
		default:
			s.add(Privilege, strings.TrimSpace(match[0]), lineNumber)
		}
	}
}

// scanInline adds the behaviours of code that is a string on line.
func (s *Summary) scanInline(language shell.Language, code string, line, depth int) {
	if depth >= maxInlineDepth {
		return
	}
	inner := &Summary{}
	inner.scan(Source{Language: language, Text: code}, depth+1)
	s.Artifacts = append(s.Artifacts, inner.Artifacts...)
	for _, behavior := range inner.Behaviors {
		s.add(behavior.Kind, behavior.Detail, line)
	}
	for range inner.BlockingLines {
		s.BlockingLines = append(s.BlockingLines, line)
	}
}
