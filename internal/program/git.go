package program

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/model"
	"agentgate/internal/tree"
)

// A gitPattern is a line of .gitignore or .gitattributes. See gitignore(5) and gitattributes(5).
type gitPattern struct {
	pattern    string
	attributes []string
}

func (p gitPattern) matches(relative string) bool {
	pattern := strings.TrimSuffix(strings.TrimPrefix(p.pattern, "!"), "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	matched, _ := doublestar.Match(strings.TrimPrefix(pattern, "/"), relative)
	return matched
}

// visitPatterns calls visit for each line of each file named fileName that applies to repoPath, in order of increasing
// precedence.
func (f *Follower) visitPatterns(fileName, repoPath string, visit func(line gitPattern, relative string)) {
	for _, dir := range slices.Backward(tree.ListAncestors(path.Dir(repoPath))) {
		filePath := tree.Join(dir, fileName)
		lines := f.patterns.Get(f.graph, filePath, func() []gitPattern {
			file, found := f.readPath(filePath)
			if !found {
				return nil
			}
			return parsePatterns(file.Source.Text)
		})
		f.totalSteps += len(lines) / 10
		for _, line := range lines {
			visit(line, strings.TrimPrefix(repoPath, dir+"/"))
		}
	}
}

func parsePatterns(text string) []gitPattern {
	var patterns []gitPattern
	for line := range strings.Lines(strings.TrimPrefix(text, model.BOM)) {
		line = strings.TrimSpace(line)
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			pattern, _ := strconv.Unquote(quoted)
			patterns = append(patterns, gitPattern{pattern: pattern, attributes: strings.Fields(line[len(quoted):])})
		} else if fields := strings.Fields(line); len(fields) > 0 && line[0] != '#' {
			patterns = append(patterns, gitPattern{pattern: fields[0], attributes: fields[1:]})
		}
	}
	return patterns
}

func (f *Follower) isIgnored(repoPath string) bool {
	ignored := false
	f.visitPatterns(".gitignore", repoPath, func(line gitPattern, relative string) {
		paths := tree.ListAncestors(relative)
		if slices.ContainsFunc(paths[:len(paths)-1], line.matches) {
			ignored = !strings.HasPrefix(line.pattern, "!")
		}
	})
	return ignored
}

// checkoutChanges describes the conversions that git's attributes apply to a file at checkout.
type checkoutChanges struct {
	crlf bool
	// rewrite names the filter or encoding that replaces the content, if there is one.
	rewrite string
	// steps is the work of finding them.
	steps int
}

// getCheckoutChanges counts the steps for each file once in each trace.
func (t *trace) getCheckoutChanges(repoPath string) checkoutChanges {
	changes := t.checkouts.Get(t.graph, repoPath, func() checkoutChanges {
		return NewFollower(t.Cache).resolveCheckoutChanges(repoPath)
	})
	const freeSteps = 10 // enough for an ordinary .gitattributes
	if changes.steps > freeSteps && t.markVisited("checkout", repoPath) {
		t.steps += changes.steps / freeSteps
		t.totalSteps += changes.steps
	}
	return changes
}

func (f *Follower) resolveCheckoutChanges(repoPath string) checkoutChanges {
	macros := map[string][]string{"binary": {"-text"}}
	values := map[string]string{}
	var set func(attributes []string, depth int)
	set = func(attributes []string, depth int) {
		for _, attribute := range attributes {
			name, value, _ := strings.Cut(strings.TrimLeft(attribute, "-!"), "=")
			if attribute[0] == '-' {
				value = "unset"
			}
			values[name] = value
			f.totalSteps++
			if attribute == name && depth < maxNesting && f.totalSteps < maxTotalSteps {
				set(macros[name], depth+1)
			}
		}
	}
	f.visitPatterns(".gitattributes", repoPath, func(line gitPattern, relative string) {
		if name, isMacro := strings.CutPrefix(line.pattern, "[attr]"); isMacro {
			macros[name] = line.attributes
		} else if !strings.HasSuffix(line.pattern, "/") && line.matches(relative) {
			set(line.attributes, 0)
		}
	})

	changes := checkoutChanges{crlf: values["eol"] == "crlf" && values["text"] != "unset", steps: f.totalSteps}
	for _, name := range []string{"filter", "working-tree-encoding"} {
		if value := values[name]; value != "" && value != "unset" && !strings.EqualFold(value, "UTF-8") {
			changes.rewrite += name + "=" + value
		}
	}
	return changes
}
