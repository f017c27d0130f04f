package program

import (
	"path"
	"slices"
	"strings"

	"agentgate/internal/source"

	"agentgate/internal/lazy"
	"agentgate/internal/program/analysis"
	"agentgate/internal/shell"
)

// Obfuscation is the way in which a file hides its code from a reviewer.
type Obfuscation uint8

// The kinds, from the least severe to the most.
const (
	NotObfuscated Obfuscation = iota
	Minified                  // an ordinary bundle
	Encoded                   // it evaluates encoded code, or is the output of an obfuscator
	Disguised                 // its extension is that of a font or an image
)

const (
	assetExtensions = ".woff .woff2 .ttf .otf .eot .png .jpg .jpeg .gif .ico .webp .bmp .svg"
	// minBundleLineLength is the length from which a line of code is taken as minified.
	minBundleLineLength = 2000
	// minGeneratedNames is the number of names such as _0x1a2b from which code is taken as an obfuscator's output.
	minGeneratedNames = 50
)

var generatedName = lazy.Regexp(`\b_0x[0-9a-f]{4,}\b`)

// FindObfuscation returns how file, one of c's files, hides its code, and the line on which it does.
func (c Code) FindObfuscation(file File) (kind Obfuscation, line int) {
	if file.Part != "" || file.language == analysis.LanguageData || file.Source == nil {
		return NotObfuscated, 0
	}
	if shell.ContainsWord(assetExtensions, strings.ToLower(path.Ext(file.Path))) &&
		file.language != shell.LanguageOtherShell {
		return Disguised, 1
	}
	text := file.Text()
	if strings.Count(text, "_0x") >= minGeneratedNames &&
		len(generatedName().FindAllString(text, minGeneratedNames)) == minGeneratedNames {
		before, _, _ := strings.Cut(text, "_0x")
		return Encoded, 1 + strings.Count(before, "\n")
	}
	if line := analysis.FindEncodedEvaluation(file.language, text); line > 0 {
		return Encoded, line
	}
	isLong := func(line string) bool { return len(line) >= minBundleLineLength && strings.Count(line, ";") > 20 }
	if index := slices.IndexFunc(strings.Split(text, "\n"), isLong); index >= 0 {
		return Minified, index + 1
	}
	return NotObfuscated, 0
}

// EvaluatesEncodedCode reports whether a command, or the inline code in it, evaluates what it decodes. args may be nil.
func EvaluatesEncodedCode(command, args *source.Value) bool {
	line := strings.Join(append([]string{command.Str()}, args.Strings()...), " ")
	if analysis.FindEncodedEvaluation(shell.LanguagePOSIX, line) > 0 {
		return true
	}
	if !strings.Contains(line, "(") {
		return false
	}
	calls := shell.ListCommands(command.Str())
	if args != nil {
		calls = shell.ListNestedCommands(append([]string{command.Str()}, args.Strings()...))
	}
	return slices.ContainsFunc(calls, func(words []string) bool {
		if words = shell.StripWrappers(words); len(words) == 0 {
			return false
		}
		interpreter, _ := shell.LookupInterpreter(shell.NormalizeProgram(words[0]))
		code := shell.FindOptionValue(words[1:], interpreter.InlineOptions)
		return analysis.FindEncodedEvaluation(interpreter.Language, code) > 0
	})
}
