package dashboard

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"agentgate/internal/app/store"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// An outcome says how a subject runs a call. It is an index of outcomeNames, which is also the order of results.
type outcome uint8

const (
	outcomeCertain outcome = iota
	outcomeUncertain
	outcomeUnreadable
	outcomeSandboxed
	outcomeCount
)

// outcomeNames holds the values of the parameter `outcome`, and of that field in the API.
var outcomeNames = [outcomeCount]string{"certain", "uncertain", "unreadable", "sandboxed"}

// maxRelatedCalls limits callSummary.RelatedCalls.
const maxRelatedCalls = 8

// A callAnswer is one way in which a subject runs a call without a prompt, or may do so.
type callAnswer struct {
	outcome outcome
	Certain bool
	Reason  string // a message
	Sandbox model.Sandbox
	// ProgramKind is set if a program runs the call, and not the model.
	ProgramKind model.ProgramKind
	// Location is the responsible line. An empty path stands for the subject's file, and line 0 for its first line.
	model.Location
}

// Tag returns the label of the answer's outcome.
func (a callAnswer) Tag() tag {
	switch {
	case a.Sandbox == model.SandboxOffline:
		return tag{"only in a sandbox without network", classNone}
	case a.outcome == outcomeSandboxed:
		return tag{"only in a sandbox", classNone}
	case a.outcome == outcomeUnreadable:
		return tag{"could not be read", classWarn}
	case a.outcome == outcomeUncertain:
		return tag{"not certain", classWarn}
	}
	return tag{}
}

// A callMatch is a subject in one scope, with its answers.
type callMatch struct {
	repo int64
	// caller has no ID if it stands for a repository that could not be indexed.
	caller *store.Caller
	scope  string // empty for the subject's own scope
	// answers is not empty, and is sorted by outcome.
	answers []*callAnswer
}

// callSummary describes the result of a search for a call as a whole.
type callSummary struct {
	callQuery
	// OutcomeCounts counts the matches that pass every filter but `outcome` and `certain`.
	OutcomeCounts [outcomeCount]int
	// HiddenCount is the number of matches that the filters leave out.
	HiddenCount int
	// RelatedCalls holds longer forms of the command that rules allow.
	RelatedCalls []string
}

// findCallers returns the subjects that run a call without a prompt. It searches all repositories whatever the filters
// are, so that it can say how many matches those hide.
func (r *request) findCallers(
	text string, filter store.SubjectFilter, outcomes []string,
) ([]*callMatch, *callSummary, error) {
	query, err := parseCallQuery(r.evaluators.providers.GetDefault(), text)
	if err != nil {
		return nil, nil, err
	}
	if unknown := r.view.ListUnknownRepos(filter.Repo); len(unknown) > 0 {
		return nil, nil, badRequest("No repository that you can see matches " + display.Quote(unknown[0]) + ".")
	}
	indexes, err := r.evaluators.loadCallIndexes(r.ctx, r.view.Repos)
	if err != nil {
		return nil, nil, err
	}
	search := newCallSearch(query.Call)
	all := slices.Concat(iter.Map(r.view.Repos, func(repo *store.Repo) []*callMatch {
		return search.listMatches(repo, indexes[repo.CallIndexDigest])
	})...)
	isAllowed := func(match *callMatch) bool { return match.answers[0].outcome != outcomeUnreadable }
	if query.doubt != "" && !slices.ContainsFunc(all, isAllowed) {
		return nil, nil, badRequest(query.doubt)
	}

	isSelected, err := r.newMatchFilter(filter)
	if err != nil {
		return nil, nil, err
	}
	summary := &callSummary{callQuery: query, RelatedCalls: r.listRelatedCalls(query.Call, filter.Repo, indexes)}
	var matches []*callMatch
	for _, match := range all {
		if best := match.answers[0].outcome; isSelected(match) {
			summary.OutcomeCounts[best]++
			if len(outcomes) == 0 || slices.Contains(outcomes, outcomeNames[best]) {
				matches = append(matches, match)
			}
		}
	}
	summary.HiddenCount = len(all) - len(matches)
	slices.SortFunc(matches, compareMatches)
	return matches, summary, nil
}

func compareMatches(a, b *callMatch) int {
	if order := cmp.Or(int(a.answers[0].outcome)-int(b.answers[0].outcome), b.caller.Rank-a.caller.Rank); order != 0 {
		return order
	}
	if a.caller.Name != b.caller.Name {
		return strings.Compare(a.caller.Name, b.caller.Name)
	}
	if a.repo != b.repo {
		return cmp.Compare(a.repo, b.repo)
	}
	return cmp.Or(strings.Compare(a.caller.ID, b.caller.ID), strings.Compare(a.scope, b.scope))
}

// newMatchFilter returns a predicate for the matches that filter selects. Only filter.Repo applies to a repository that
// could not be indexed, because its subjects are not known.
func (r *request) newMatchFilter(filter store.SubjectFilter) (func(*callMatch) bool, error) {
	isSelectedRepo := xslices.ToSetBy(r.view.FindRepos(filter.Repo), func(repo *store.Repo) int64 { return repo.ID })
	if filter.SelectsWholeRepos() {
		return func(match *callMatch) bool { return isSelectedRepo[match.repo] }, nil
	}
	ids, err := r.view.ListSubjectIDs(r.ctx, filter, store.Page{Limit: math.MaxInt32})
	isSelectedID := map[string]bool{"": true}
	for _, id := range ids {
		isSelectedID[id] = true
	}
	return func(match *callMatch) bool { return isSelectedRepo[match.repo] && isSelectedID[match.caller.ID] }, err
}

// listRelatedCalls returns the shortest commands that start with call and that a rule of the repositories allows.
func (r *request) listRelatedCalls(call model.Call, repoNames string, indexes map[string]*callIndex) []string {
	prefix := strings.TrimSuffix(call.String(), ")") + " "
	related := map[string]bool{}
	for _, repo := range r.view.FindRepos(repoNames) {
		index := indexes[repo.CallIndexDigest]
		if index == nil || call.Tool != "Bash" {
			continue
		}
		for _, rule := range index.AllowedCalls {
			if rest, hasPrefix := strings.CutPrefix(rule, prefix); hasPrefix && rest != "*)" {
				arguments, _ := cutWildcard(strings.TrimSuffix(rest, ")"), ":*", " *")
				related[prefix+arguments+")"] = true
			}
		}
	}
	sorted := slices.SortedFunc(maps.Keys(related), func(a, b string) int {
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	})
	return sorted[:min(len(sorted), maxRelatedCalls)]
}

// A callSearch decides one call. It is safe for concurrent use.
type callSearch struct {
	call model.Call
	// commands holds the words of each simple command of a shell call.
	commands [][]string
}

func newCallSearch(call model.Call) callSearch {
	search := callSearch{call: call}
	if call.Tool == "Bash" {
		search.commands = shell.ListCommands(call.Argument)
	}
	return search
}

// listMatches searches one repository. index is nil if the repository has none.
func (s callSearch) listMatches(repo *store.Repo, index *callIndex) []*callMatch {
	var matches []*callMatch
	if repo.IndexProblem != "" {
		reason := "the newest commit could not be indexed. " + repo.IndexProblem
		answers := []*callAnswer{{outcome: outcomeUnreadable, Reason: reason}}
		matches = append(matches, &callMatch{repo: repo.ID, caller: &store.Caller{}, answers: answers})
	}
	if index == nil {
		return matches
	}
	allowed := xslices.Map(index.evaluators, s.decide)
	for i := range index.Callers {
		caller := &index.Callers[i]
		answers := s.listProgramAnswers(caller)
		if caller.Gap != "" {
			answers = append(answers, &callAnswer{outcome: outcomeUnreadable, Reason: caller.Gap})
		}
		for _, placement := range caller.Placements {
			answer := allowed[placement.EvaluatorIndex]
			switch {
			case answer == nil:
			case placement.Scope == "":
				answers = slices.Insert(answers, 0, answer)
			default:
				nested := &callMatch{
					repo:    repo.ID,
					caller:  caller,
					scope:   placement.Scope,
					answers: []*callAnswer{answer},
				}
				matches = append(matches, nested)
			}
		}
		if len(answers) > 0 {
			slices.SortStableFunc(answers, func(a, b *callAnswer) int { return cmp.Compare(a.outcome, b.outcome) })
			matches = append(matches, &callMatch{repo: repo.ID, caller: caller, answers: answers})
		}
	}
	return matches
}

// decide returns nil unless evaluator allows the call.
func (s callSearch) decide(evaluator provider.Evaluator) *callAnswer {
	decided := evaluator.Decide(s.call)
	if decided.Decision != model.DecisionAllow {
		return nil
	}
	answer := &callAnswer{
		Certain:  decided.Certain,
		Reason:   decided.Reason,
		Sandbox:  decided.Sandbox,
		Location: evaluator.Locate(decided),
	}
	if decided.Sandbox != model.SandboxNone {
		answer.outcome = outcomeSandboxed
	} else if !decided.Certain {
		answer.outcome = outcomeUncertain
	}
	return answer
}

// maxProgramAnswers limits the programs that are listed for one subject.
const maxProgramAnswers = 5

// listProgramAnswers returns an answer for each command of the caller's programs that is one of the call's commands.
func (s callSearch) listProgramAnswers(caller *store.Caller) []*callAnswer {
	var answers []*callAnswer
	for i := range caller.Commands {
		command := &caller.Commands[i]
		isSearched := func(words []string) bool { return includesCommand(command.Words, words) }
		if len(answers) == maxProgramAnswers || !slices.ContainsFunc(s.commands, isSearched) {
			continue
		}
		answer := &callAnswer{Certain: true, ProgramKind: command.ProgramKind, Location: command.Location}
		verb := " runs "
		if command.IsInferred || len(s.commands) > 1 {
			answer.outcome, answer.Certain, verb = outcomeUncertain, false, " may run "
		}
		answer.Reason = "its " + describeProgramKind(command.ProgramKind) + " " + display.Quote(command.ProgramName) +
			verb + display.Quote(strings.Join(command.Words, " ")) + " automatically"
		answers = append(answers, answer)
	}
	return answers
}

// includesCommand reports whether words run the executable of searched, with its arguments in order among any others.
// Only options and their values may precede a subcommand. So `/usr/bin/git -C docs push origin` includes `git push`,
// and `git stash push` does not.
func includesCommand(words, searched []string) bool {
	if len(searched) == 0 || shell.NormalizeProgram(words[0]) != shell.NormalizeProgram(searched[0]) {
		return false
	}
	matchedCount := 1
	for i := 1; i < len(words) && matchedCount < len(searched); i++ {
		isOperand := !shell.IsOption(words[i]) && !shell.IsOption(words[i-1])
		if words[i] == searched[matchedCount] {
			matchedCount++
		} else if isOperand && matchedCount == 1 && !shell.IsOption(searched[1]) {
			return false
		}
	}
	return matchedCount == len(searched)
}

func describeProgramKind(kind model.ProgramKind) string {
	switch kind {
	case model.ProgramMCPServer:
		return "MCP server"
	case model.ProgramInjectedCommand:
		return "injected command in the skill"
	}
	return strings.ReplaceAll(string(kind), "-", " ")
}
