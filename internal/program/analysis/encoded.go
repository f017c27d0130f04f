package analysis

import (
	"slices"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/shell"
)

var (
	// evaluatedArgument captures the code that a line passes to an evaluator.
	evaluatedArgument = lazy.Regexp(
		`(?:^|[^.\w])(?:eval|exec|Function|\(0,eval\)|vm\.runIn\w+|vm\.Script|(?i:iex))\((.*)`,
	)
	packerCall = lazy.Regexp(`^function\(p,a,c,k,e,|fromCharCode|marshal\.loads|unescape\(|\[::-1\]`)
	// decodedPipeline matches shell code that runs the output of a decoder.
	decodedPipeline = lazy.Regexp(`(?:base(?:32|64)|xxd|openssl)\b[^|;&]* (?:-d|-D|--decode|-r)\b[^;&]*\|\s*` +
		`(?:sudo )?(?:(?:ba|z|da)?sh|python3?|node|perl|ruby)\s*(?:-s?\s*)?(?:$|[;&)|>"'])|` +
		`(?:\beval|sh -c|\bsource) ["<$]+\(.*base(?:32|64) (?:-d|-D|--decode)|(?i:powershell|pwsh).* -(?i:enc\w*) `)
	identifier = lazy.Regexp(`^[\w$]+`)
)

// FindEncodedEvaluation returns the line on which text evaluates what it decodes, or 0. It tokenizes text only if that
// contains the name of a decoder.
func FindEncodedEvaluation(language shell.Language, text string) int {
	decoders := "base64 base32 b64 b85 atob hex decompress inflateSync gunzipSync fromCharCode marshal codecs p,a,c,k xxd " +
		"openssl Base64 createDecipheriv -enc -Enc"
	containsAny := func(words string) bool {
		return slices.ContainsFunc(
			strings.Fields(words),
			func(word string) bool { return strings.Contains(text, word) },
		)
	}
	isShell := language == shell.LanguagePOSIX || language == shell.LanguageOtherShell
	if !containsAny(decoders) || !isShell && !containsAny("eval exec( Function( vm.") {
		return 0
	}
	if isShell {
		return findDecodedPipeline(text)
	}
	tokens, _ := tokenize(Source{Language: language, Text: text})
	// decodedNames contains the variables that were assigned decoded data.
	decodedNames := map[string]bool{}
	for start, end := 0, 0; start < len(tokens); start = end {
		for end = start + 1; end < len(tokens) && tokens[end].line == tokens[start].line && tokens[end-1].text != ";"; {
			end++
		}
		statement := formatLine(tokens[start:end])
		if match := evaluatedArgument().FindStringSubmatch(statement); match != nil {
			// In a minified statement, the rest of the text is not the argument.
			argument := match[1][:min(len(match[1]), 200)]
			if decodingCall().MatchString(argument) || packerCall().MatchString(argument) ||
				decodedNames[identifier().FindString(argument)] {
				return tokens[start].line
			}
		}
		if match := assignedName().FindStringSubmatch(statement); match != nil {
			decodedNames[match[1]] = decodingCall().MatchString(statement[:min(len(statement), 200)])
		}
	}
	return 0
}

func findDecodedPipeline(text string) int {
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		line = strings.TrimSpace(line)
		// A guard has the same text in its patterns and messages.
		first, _, _ := strings.Cut(line, " ")
		isText := strings.IndexAny(line, `#"'*`) == 0 || strings.Contains(line, "grep ") ||
			strings.Contains(line, "=~") ||
			shell.ContainsWord("echo printf", first) && len(shell.ListCommands(line)) == 1
		if !isText && decodedPipeline().MatchString(line) {
			return lineNumber
		}
	}
	return 0
}
