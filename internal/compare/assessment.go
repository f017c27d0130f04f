package compare

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"agentgate/internal/secret"
	"agentgate/internal/shell"

	"agentgate/internal/display"
	"agentgate/internal/lazy"
	"agentgate/internal/program"
	"agentgate/internal/program/analysis"
)

// A hazard is what makes an edit of a program high risk.
type hazard struct {
	losesGuard bool
	reason     string
	// file is the code that has the hazard, at line of its text. It is zero for the program's definition.
	file program.File
	line int
}

// A summarizedFile is a program's command, whose file is zero, or one of its changed files.
type summarizedFile struct {
	program.File
	*analysis.Summary
}

// findHazard returns the worst behaviour that current gains, or the blocking path that it loses, or nil.
func findHazard(previous, current *Program, changes []program.FileChange) *hazard {
	before := []summarizedFile{{Summary: previous.Code.SummarizeCommand(previous.Definition)}}
	after := []summarizedFile{{Summary: current.Code.SummarizeCommand(current.Definition)}}
	for _, change := range changes {
		if change.Before.Source != nil {
			before = append(before, summarizedFile{change.Before, previous.Code.Summarize(change.Before)})
		}
		if change.After.Source != nil {
			after = append(after, summarizedFile{change.After, current.Code.Summarize(change.After)})
		}
	}
	var guardHazard *hazard
	if previous.IsGuard && previous.canBlock() {
		guardHazard = cmp.Or(
			findLostBlockingPath(current, before, after),
			findWeakenedData(changes),
			findNewFailOpen(previous, current),
		)
		if condition := current.Config.Get(
			"if",
		); condition != nil &&
			condition.Str() != previous.Config.Get("if").Str() {
			guardHazard = cmp.Or(
				guardHazard,
				&hazard{losesGuard: true, reason: "it runs only for " + display.Quote(condition.Str())},
			)
		}
	}
	return cmp.Or(
		guardHazard,
		findGainedBehavior(current, before, after),
		findReplacedProgram(previous, current, changes),
		findHazardousField(previous, current),
	)
}

func findGainedBehavior(current *Program, before, after []summarizedFile) *hazard {
	known := map[analysis.Behavior]bool{}
	for _, file := range before {
		for _, behavior := range file.Behaviors {
			known[analysis.Behavior{Kind: behavior.Kind, Detail: behavior.Detail}] = true
		}
	}
	usesNetwork := slices.ContainsFunc(after, func(file summarizedFile) bool { return file.Has(analysis.Network) })
	var worst *hazard
	var worstKind analysis.Kind
	for _, file := range after {
		for _, behavior := range file.Behaviors {
			isInert := behavior.Kind == analysis.Host && !usesNetwork ||
				behavior.Kind == analysis.Approval && !current.CanBlock
			if isInert || known[analysis.Behavior{Kind: behavior.Kind, Detail: behavior.Detail}] ||
				worst != nil && behavior.Kind >= worstKind {
				continue
			}
			reason := "it gains " + behavior.Kind.Describe()
			if behavior.Detail != "" {
				reason += " (" + display.Quote(secret.MaskNamed("", behavior.Detail)) + ")"
			}
			worst = &hazard{reason: reason, file: file.File, line: behavior.Line}
			worstKind = behavior.Kind
		}
	}
	return worst
}

func findLostBlockingPath(current *Program, before, after []summarizedFile) *hazard {
	// remaining counts the blocking statements of the head by their text.
	remaining := map[string]int{}
	count := 0
	for _, file := range after {
		for _, line := range file.BlockingLines {
			remaining[getLine(file.Text(), line)]++
			count++
		}
	}
	var lost *hazard
	previousCount := 0
	for _, file := range before {
		for _, line := range file.BlockingLines {
			previousCount++
			text := getLine(file.Text(), line)
			if remaining[text]--; remaining[text] < 0 && lost == nil {
				lost = &hazard{losesGuard: true, reason: "it loses a blocking path"}
				if file.Path != "" {
					lost.reason += ", which was at " + display.Quote(locateLine(file.File, line).Path+":"+
						fmt.Sprint(locateLine(file.File, line).Line))
				}
			}
		}
	}
	if count >= previousCount {
		return nil
	}
	// count omits the files that did not change.
	if count == 0 && !current.Code.HasBlockingPath(current.Definition) {
		lost.reason += ", and has none left"
	}
	return lost
}

// findWeakenedData reports a guard's data that is gone or has lost a line. For a list of exceptions, it is a new line.
func findWeakenedData(changes []program.FileChange) *hazard {
	for _, change := range changes {
		if change.Before.IsDeclaration && change.After.Path == "" && change.Before.Origin == "" {
			return &hazard{losesGuard: true, reason: "its package " + display.Quote(change.Before.Part) + " is removed"}
		}
		if !change.Before.IsGuardData {
			continue
		}
		name := display.Quote(change.Before.Name())
		superset, subset := change.After.Text(), change.Before.Text()
		reason := name + ", which it depends on, loses an entry"
		if strings.Contains(strings.ToLower(path.Base(change.Before.Path)), "allow") {
			superset, subset = subset, superset
			reason = name + ", its list of exceptions, gains an entry"
		}
		entries := listEntries(superset)
		for entry := range listEntries(subset) {
			if !entries[entry] {
				return &hazard{losesGuard: true, reason: reason}
			}
		}
	}
	return nil
}

// listEntries returns the lines of a data file, without comments and trailing commas.
func listEntries(text string) map[string]bool {
	entries := map[string]bool{}
	for line := range strings.Lines(text) {
		if entry := strings.Trim(line, " \t\r\n,"); entry != "" && entry[0] != '#' {
			entries[entry] = true
		}
	}
	return entries
}

var failOpenReasons = [...]string{
	program.DiscardedStatus:  "its exit status is now discarded",
	program.RelativePath:     "its script is no longer found after the session changes directory",
	program.UnquotedVariable: "its script is no longer found in a path that contains a space",
}

func findNewFailOpen(previous, current *Program) *hazard {
	if previous.Line() == current.Line() {
		return nil
	}
	before, after := previous.Code.ListFailOpens(), current.Code.ListFailOpens()
	if len(after) == 0 || len(before) > 0 && before[0].Kind <= after[0].Kind {
		return nil
	}
	return &hazard{losesGuard: true, reason: failOpenReasons[after[0].Kind]}
}

// findReplacedProgram reports a program that starts for the first time in the place of another.
func findReplacedProgram(previous, current *Program, changes []program.FileChange) *hazard {
	for _, change := range changes {
		file := change.After
		switch {
		case file.Origin != "" && file.Origin != change.Before.Origin:
			return &hazard{reason: "its package comes from another source", file: file, line: 1}
		case file.IsEntryPoint && change.Before.Path == "":
			return &hazard{reason: "it starts " + display.Quote(file.Path) + " for the first time"}
		case file.Path != "" && file.Source == nil && file.Limit == "":
			return &hazard{reason: "the new version of " + display.Quote(file.Path) + " cannot be read"}
		}
	}
	known := previous.ListExternalPrograms()
	for _, file := range current.Code.ListEntryPoints() {
		known = append(known, shell.NormalizeProgram(file.Path))
	}
	for _, name := range current.ListExternalPrograms() {
		if _, isInterpreter := shell.LookupInterpreter(name); !isInterpreter && !slices.Contains(known, name) {
			return &hazard{reason: "it starts " + display.Quote(name) + " for the first time"}
		}
	}
	return nil
}

var (
	// harmlessField matches the fields whose change is an ordinary edit. The command has its own analysis.
	harmlessField = lazy.Regexp(`^(?:command|args|prompt|model|async\w*|once|if|cwd|(?:\w+_)?timeout\w*|` +
		`statusMessage|description|env\..+|headers\..+)$`)
	// redirectingVariable matches the variables that make a program load other code or contact another host.
	redirectingVariable = lazy.Regexp(
		`(?i)^env\.(?:\w*(?:PATH|OPTIONS|PROXY|URL|URI|HOST|ENDPOINT|REGISTRY|INDEX)|(?:LD|DYLD|NPM_CONFIG)_\w+|BASH_ENV)$`,
	)
)

// findHazardousField reports a field of the definition that selects other code or another host.
func findHazardousField(previous, current *Program) *hazard {
	edits, _ := listAllFieldEdits("", previous.Config, current.Config)
	for _, edit := range edits {
		isSameHost := edit.Part == "url" && parseOrigin(previous) == parseOrigin(current)
		isDefault := edit.Part == "type" && edit.Old+edit.New == "stdio"
		isEmpty := edit.Old+edit.New == "[]" || edit.Old+edit.New == "{}"
		if isSameHost || isDefault || isEmpty {
			continue
		}
		sendsVariable := strings.HasPrefix(edit.Part, "headers.") && edit.Old == "" && strings.Contains(edit.New, "$")
		if !harmlessField().MatchString(edit.Part) || redirectingVariable().MatchString(edit.Part) || sendsVariable {
			return &hazard{reason: "its " + display.Quote(edit.Part) + " changes"}
		}
	}
	return nil
}

// parseOrigin returns the scheme and the host of a program's URL, or the whole URL if it has variables or is invalid.
func parseOrigin(p *Program) string {
	text := p.Config.Get("url").Str()
	address, err := url.Parse(text)
	if err != nil || strings.Contains(text, "$") {
		return text
	}
	return address.Scheme + "://" + address.Host
}
