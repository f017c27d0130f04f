package permissions

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

// listCommandSamples returns the samples of a rule for Bash or PowerShell.
func (r *rule) listCommandSamples() []sample {
	parts, _ := r.getWidestPattern().(wildcard)
	if parts.isExact() {
		return r.listExactCommandSamples(parts[0])
	}
	// Each example has some text in place of the first wildcard.
	example := func(text string) model.Call {
		line := strings.TrimSpace(parts[0] + text + parts[1:].instantiate(placeholder))
		return model.Call{Tool: r.Tool, Argument: line + findUnclosedQuote(line)}
	}

	var samples []sample
	completions := commandPrefix{text: parts[0], hasWildcard: true}.listCompletions()
	general := model.EffectOrdinary
	switch {
	case !isReadOnlyCompletion(completions):
		for _, found := range completions {
			samples = append(samples, sample{effect: found.effect, call: example(found.text), family: found.family})
		}
	case r.Tool == "Bash" && !strings.ContainsAny(r.Specifier, ";&|<>`$\n"):
		general = model.EffectOnlyReads
	}
	if plain := example(""); r.matchesCall(plain) {
		samples = append(samples, sample{effect: general, call: plain})
	}
	return append(
		samples,
		sample{effect: general, call: example(placeholder)},
		sample{effect: general, call: example("--option")},
	)
}

func (r *rule) listExactCommandSamples(line string) []sample {
	call := model.Call{Tool: r.Tool, Argument: line}
	samples := []sample{{effect: classifyOperation(call), call: call}}
	if !wildcardCanAllow(line) {
		samples[0].effect = ClassifyCall(call)
	}
	if readsCodeFromInput(strings.Fields(line)) {
		piped := model.Call{Tool: r.Tool, Argument: "echo CODE | " + line}
		samples = append(samples, sample{effect: model.EffectRunsAnyCode, call: piped, isIndirect: true})
	}
	return samples
}

// classifyLine returns the worst effect among the parts of a command line.
func classifyLine(line string) model.Effect {
	worst := model.EffectOnlyReads
	parsed := parseScript(line)
	if !parsed.isParsed {
		worst = maxEffect(worst, model.EffectOrdinary)
	}
	for i, c := range parsed.commands {
		worst = maxEffect(worst, classifyCommand(c))
		if i > 0 && readsCodeFromInput(strings.Fields(c.UnquotedText())) {
			return model.EffectRunsAnyCode // as in `curl URL | sh`
		}
	}
	return worst
}

func classifyCommand(c command) model.Effect {
	completions := commandPrefix{text: c.Text()}.listCompletions()
	reads := isReadOnlyCompletion(completions) || new(Engine).decideBuiltIn(c).isCertainlyAllowed()
	switch {
	case reads && len(c.Writes) == 0 && !needsExactRule(c.stripWrappers()):
		return model.EffectOnlyReads
	case c.Program() == "find" && c.hasWord(func(w shell.Word) bool { return w.Value == "-delete" }):
		return model.EffectDestroys
	case c.Text() == "env":
		return model.EffectNamesSecrets
	}
	worst := model.EffectOrdinary
	for _, found := range completions {
		worst = maxEffect(worst, found.effect)
	}
	return worst
}

// readsCodeFromInput reports whether the words start an interpreter without a script, as `python3` and `sh -` do.
func readsCodeFromInput(words []string) bool {
	if len(words) == 0 || len(words) > 2 || len(words) == 2 && words[1] != "-" && words[1] != "-s" {
		return false
	}
	return slices.ContainsFunc(catalog.GetCommandTable().ByProgram[words[0]], func(known shell.CommandEffect) bool {
		return known.Name == words[0] && known.Effect == model.EffectRunsAnyCode && known.Extent == shell.UntilOperand
	})
}

// hasSecretOperand reports whether a word of a command is the path of a secret. A plain word, as in
// `kubectl get secrets`, is no path.
func hasSecretOperand(line string) bool {
	for text := range strings.FieldsSeq(line) {
		if strings.ContainsAny(text, "./") && isSecretPath(strings.Trim(text, `"'`)) {
			return true
		}
	}
	return false
}

// findUnclosedQuote returns the quotation mark that the text leaves open, or "".
func findUnclosedQuote(text string) string {
	open := ""
	for _, char := range text {
		switch mark := string(char); {
		case mark == open:
			open = ""
		case open == "" && (char == '"' || char == '\''):
			open = mark
		}
	}
	return open
}
