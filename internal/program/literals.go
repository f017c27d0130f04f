package program

import (
	"iter"
	"path"
	"slices"
	"strings"

	"agentgate/internal/lazy"

	"agentgate/internal/shell"
)

// executionKeywords lists the substrings that indicate process creation or code loading in common languages.
var executionKeywords = []string{
	"subprocess", "popen(", "Popen(", "check_call(", "check_output(", "runpy", "file_location", "FileLoader", "spawn",
	"fork(", "Worker(", "Deno.Command", "$`", "system(", "passthru(", "Open3", "dofile(", "loadfile(", "exec",
}

// loadKeywords lists the statements that load a file in Ruby, Perl, PHP and Lua.
var loadKeywords = []string{"require", "include", "load ", "do ", "source(", "system ", "sh "}

// findCalls returns the sorted offsets at which a text runs a program or loads code.
func findCalls(text string, kind shell.Language) []int {
	calls := executionKeywords
	if kind == shell.LanguageOther {
		calls = slices.Concat(calls, loadKeywords)
	}
	var offsets []int
	for _, call := range calls {
		for offset := range findOccurrences(text, call) {
			if call != "exec" || isExecCall(text[:offset], text[offset:]) {
				offsets = append(offsets, offset)
			}
		}
	}
	slices.Sort(offsets)
	return offsets
}

// isExecCall distinguishes the exec family from words such as "execute", and from RegExp's exec method.
func isExecCall(before, rest string) bool {
	if strings.HasSuffix(before, "os.") || strings.HasSuffix(before, "process').") || strings.HasSuffix(before, "cp.") {
		return true
	}
	for _, call := range []string{"execSync(", "execFile", "execa", "execAsync(", "exec.Command"} {
		if strings.HasPrefix(rest, call) {
			return true
		}
	}
	return (strings.HasPrefix(rest, "exec(") || strings.HasPrefix(rest, "exec ")) && !strings.HasSuffix(before, ".")
}

// findOccurrences yields the offsets of a word in a text.
func findOccurrences(text, word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for offset := 0; ; offset += len(word) {
			index := strings.Index(text[offset:], word)
			offset += index
			if index < 0 || !yield(offset) {
				return
			}
		}
	}
}

var literalProgram = lazy.Regexp(`^[\w.]*\(\s*\[?\s*["']([\w-]+)(?:["']\s*[,\])]| [\w -]*["']\s*[,)])`)

// mayRunScript is false if the call at offset is part of an import, or has a data tool as its literal program.
func mayRunScript(text string, offset int) bool {
	before := text[max(offset-200, 0):offset]
	before = strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
	rest := text[offset:min(offset+200, len(text))]
	if line, _, _ := strings.Cut(rest, "\n"); strings.HasPrefix(before, "import") && !strings.ContainsAny(line, ";(") {
		return strings.Contains(line, " as ")
	}
	match := literalProgram().FindStringSubmatch(rest)
	return match == nil || !shell.ContainsWord(dataTools, match[1])
}

// findStrings returns the strings of a file that runs programs or loads code by their paths.
func findStrings(text string, kind shell.Language) []reference {
	// A call's arguments may continue on this many lines.
	const callLength = 4
	calls := findCalls(text, kind)
	if !slices.ContainsFunc(calls, func(offset int) bool { return mayRunScript(text, offset) }) {
		return nil
	}
	var references []reference
	linesLeft := 0
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		count, _ := slices.BinarySearch(calls, end)
		calls = calls[count:]
		line = strings.TrimSpace(line)
		if isComment(line) || strings.HasPrefix(line, "import ") && !strings.Contains(line, "(") {
			continue
		}
		if count > 0 {
			linesLeft = callLength
		}
		if linesLeft == 0 {
			literals := findStringLiterals(removePrefixTests(line))
			references = appendPaths(references, referenced, literals, mayBeScript)
			continue
		}
		literals := findStringLiterals(line)
		linesLeft--
		if strings.HasSuffix(line, ";") || strings.HasSuffix(line, ")") {
			linesLeft = 0
		}
		// The strings after a tool such as a linter are its input.
		isDataTool := func(text string) bool { return shell.ContainsWord(dataTools, text) }
		if index := slices.IndexFunc(literals, isDataTool); index >= 0 {
			literals = literals[:index]
			linesLeft = 0
		}
		references = appendPaths(references, referenced, literals, mayBeScript)
		for i, literal := range literals {
			references = append(references, reference{kind: executed, text: literal})
			// The strings may be the words of a command.
			if words := literals[i:]; len(words) > 1 && len(words) <= maxJoinedLiterals {
				references = append(references, reference{kind: executed, text: strings.Join(words, " ")})
			}
		}
	}
	return references
}

var prefixTest = lazy.Regexp(`\.starts[Ww]ith\((?:'[^']*'|"[^"]*")\)`)

// removePrefixTests removes calls such as `.startsWith('data/')`, whose argument is only compared.
func removePrefixTests(line string) string {
	if !strings.Contains(line, ".starts") {
		return line
	}
	return prefixTest().ReplaceAllString(line, "")
}

// maxJoinedLiterals is the maximum number of literals on one line that are joined into a path or a command.
const maxJoinedLiterals = 8

func isComment(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "*")
}

func mayBeScript(literal string) bool {
	return detectLanguageByName(literal) != "" || strings.Contains(literal, "/") && path.Ext(literal) == ""
}

// appendPaths appends each literal that matches, both alone and joined as a path with the preceding literals.
func appendPaths(references []reference, kind referenceKind, literals []string, matches func(string) bool) []reference {
	for end, literal := range literals {
		if !matches(literal) {
			continue
		}
		for start := end; start >= 0 && end-start < maxJoinedLiterals && !strings.Contains(literals[start], " "); start-- {
			references = append(references, reference{kind: kind, text: strings.Join(literals[start:end+1], "/")})
		}
	}
	return references
}

// maskInterpolation replaces each {x}, ${x} and #{x} in literal with the sentinel unknown.
func maskInterpolation(literal string) string {
	before, rest, _ := strings.Cut(literal, "{")
	_, after, closed := strings.Cut(rest, "}")
	if !closed {
		return literal
	}
	return strings.TrimRight(before, "$#") + unknown + maskInterpolation(after)
}

// findStringLiterals returns the quoted texts of a line, with anything interpolated as unknown.
func findStringLiterals(line string) []string {
	var literals []string
	for {
		start := strings.IndexAny(line, "\"'`")
		if start < 0 {
			return literals
		}
		literal, rest, closed := strings.Cut(line[start+1:], line[start:start+1])
		if !closed {
			return literals
		}
		if literal != "" && len(literal) < 500 {
			literals = append(literals, maskInterpolation(literal))
		}
		line = rest
	}
}
