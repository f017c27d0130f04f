package workflow

import (
	"slices"
	"strings"
	"unicode"

	"agentgate/internal/shell"
)

// textFields are the fields of an issue, a pull request or a comment that contain what users wrote.
const textFields = "body title comments reviews latestReviews commits patch headRefName"

// printsNoText reports whether a command line limits its output to trusted authors, or to values that are not free
// text. It ignores the commands of later lines.
func printsNoText(line string) bool {
	if containsAny(line, "--author --name-only author:app/ author:@me") {
		return true
	}
	if _, fields, found := strings.Cut(line, "--json"); found && !containsAny(fields, textFields+" $") {
		return true
	}
	return slices.ContainsFunc(strings.Split(line, "| ")[1:], isReducingCommand) ||
		slices.ContainsFunc(listFilters(line), filterDropsText)
}

// isReducingCommand reports whether command prints a count, or only the matches of a pattern.
func isReducingCommand(command string) bool {
	return slices.ContainsFunc([]string{"wc ", "grep -c", "grep -q", "grep -o", "grep -Eo"}, func(prefix string) bool {
		return strings.HasPrefix(command, prefix)
	})
}

// listFilters returns the jq programs that a command line applies to the output of another command.
func listFilters(line string) []string {
	var filters []string
	line = strings.NewReplacer(" --jq ", "\x00", " --jq=", "\x00", " -q ", "\x00", "| jq ", "\x00").Replace(line)
	for _, arguments := range strings.Split(line, "\x00")[1:] {
		for strings.HasPrefix(arguments, "-") {
			wordCount := 1
			if strings.HasPrefix(arguments, "--arg") {
				wordCount = 3 // with a name and a value
			}
			for range wordCount {
				_, arguments, _ = strings.Cut(arguments, " ")
				arguments = strings.TrimLeft(arguments, " ")
			}
		}
		quote := " "
		if strings.HasPrefix(arguments, "'") || strings.HasPrefix(arguments, `"`) {
			quote, arguments = arguments[:1], strings.ReplaceAll(arguments[1:], `\"`, "`")
		}
		filter, _, _ := strings.Cut(arguments, quote)
		filters = append(filters, strings.TrimRight(filter, "`\n"))
	}
	return filters
}

// filterDropsText reports whether a jq program keeps only the items of named authors, or prints only counts, booleans
// and fields that are not free text.
func filterDropsText(filter string) bool {
	var projection string
	for {
		before, after, found := strings.Cut(filter, "select(")
		projection += before
		if !found {
			break
		}
		var condition string
		condition, filter = cutAtClosingParenthesis(after)
		if containsAny(condition, ".login author_association authorAssociation") &&
			!containsAny(condition, "!= not NONE") {
			return true
		}
	}
	stages := strings.Split(projection, "|")
	last := strings.TrimSpace(stages[len(stages)-1])
	if !containsAny(projection, `, { \( +`) && (strings.HasPrefix(last, "length") || strings.HasPrefix(last, "any(")) {
		return true
	}
	// A name such as `.items` selects a container, so only the fields that are known to be inert count.
	const inertFields = `number id databaseId node_id state url html_url login labels assignees sha headRefOid createdAt
		updatedAt created_at updated_at isDraft draft merged mergeable pull_request author_association baseRefName`
	names := strings.FieldsFunc(projection, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' })
	isText := func(name string) bool { return shell.ContainsWord(textFields, name) }
	isInert := func(name string) bool { return shell.ContainsWord(inertFields, name) }
	return !slices.ContainsFunc(names, isText) && !strings.Contains(projection, "_by(") &&
		slices.ContainsFunc(names, isInert)
}

// cutAtClosingParenthesis splits text at the parenthesis that closes one before its start.
func cutAtClosingParenthesis(text string) (inside, after string) {
	depth := 0
	for i, character := range text {
		switch character {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth < 0 {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// listsOwnIssues reports whether line lists the issues with a label that the job gives to those that it creates.
// creation is the text that follows `gh issue create`.
func listsOwnIssues(line, creation string) bool {
	_, arguments, _ := strings.Cut(line, "--label ")
	label, _, _ := strings.Cut(strings.TrimLeft(arguments, `"'`), " ")
	label = strings.TrimRight(label, "\"'`).,\n")
	return label != "" && strings.Contains(creation, "--label") && strings.Contains(creation, label)
}

// isMention reports whether the start of a line makes the call after it a comment, a permission rule or a prohibition.
func isMention(prefix string) bool {
	if containsAny(prefix, "llowedTools allowed-tools allow-tool deny-tool") || strings.HasSuffix(prefix, "Bash(") {
		return true
	}
	if strings.HasPrefix(strings.TrimSpace(prefix), "# ") || strings.HasPrefix(strings.TrimSpace(prefix), "//") {
		return true
	}
	prefix = strings.ToLower(strings.TrimRight(prefix, "`* "))
	for _, verb := range []string{" run", " use", " call"} {
		prefix = strings.TrimSuffix(prefix, verb)
	}
	return strings.HasSuffix(prefix, "not") || strings.HasSuffix(prefix, "n't") || strings.HasSuffix(prefix, "never")
}
