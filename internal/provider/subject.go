package provider

import (
	"context"
	"iter"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/model"
)

// Subject is a session, an agent, a skill, a plugin or a workflow job of a loaded tree.
type Subject interface {
	Inspector
	ID() model.Subject
	// Span returns the line that defines the subject. It is zero for a subject that has no file.
	Span() model.Span
	// ListPaths returns every path by which a user can name the subject's files, or else its directory.
	ListPaths() []string
	// Summarize describes the subject for a list. It omits the reasons, the restrictions, and what an agent or a
	// skill shares with its session.
	Summarize() model.Description
	// ExplainTools describes the subject's tools with their reasons, and omits its rules and programs.
	ExplainTools() model.Description
	// Explain describes the subject in full.
	Explain() model.Description
	// Decide decides calls that are made in sequence. One call can affect the next, as when it invokes a skill.
	Decide(calls ...model.Call) []model.Answer
	// WithMode returns the subject as it runs in a session that a user starts in the given permission mode. The error
	// for an unknown mode lists the valid ones.
	WithMode(mode string) (Subject, error)
	// NeedsDefinitions reports whether Decide may depend on the files that Options.ShouldRead can leave out.
	NeedsDefinitions(calls ...model.Call) bool
	// ListAutomaticPrograms returns the programs that start without a prompt when the subject runs. For an agent or a
	// skill it omits those of the session.
	ListAutomaticPrograms() []compare.Program
	// EncodeEvaluator returns the data from which an EvaluatorDecoder builds the subject's Evaluator. It masks
	// credentials.
	EncodeEvaluator() []EncodedPart
}

// SubjectGrants is all that one subject is granted, and all that restricts it.
type SubjectGrants struct {
	model.Subject
	Path string
	// View is nil for a subject that makes no calls: an unreadable source, or a plugin from another repository.
	View Subject
	// ListGrants returns those that Project.Compare gives the subject when it is new, with the same ids. It includes
	// all of an agent's tools, but not a session's, which needs no file to have them. The result is not retained,
	// because the grants of all subjects together can take hundreds of megabytes.
	ListGrants func() []model.Grant
	// ListGuards returns the grants that the subject would gain if it lost its guards and its deny and ask rules.
	ListGuards func() []model.Grant
}

// NewOpaqueSubject returns the subject of change, which makes no calls and has no guards.
func NewOpaqueSubject(change model.Change) SubjectGrants {
	return SubjectGrants{
		Subject:    change.Subject,
		Path:       change.Path,
		ListGrants: func() []model.Grant { return change.Grants },
		ListGuards: func() []model.Grant { return nil },
	}
}

// SubjectIndex finds the subjects that one provider has in a tree.
type SubjectIndex interface {
	ListSubjects() []Subject
	// FindSubject returns a subject as it runs in a session that starts in directory. The name is "main" or
	// "KIND:NAME". It also finds built-in subjects, which ListSubjects omits.
	FindSubject(directory, name string) (Subject, error)
	// ListInheritedSubjects yields an agent or a skill once for each session of another scope in which it runs under
	// that session's settings. The function returns the subject as FindSubject gives it there.
	ListInheritedSubjects() iter.Seq2[model.Subject, func() Subject]
	// ListSkipped returns the paths that could define a subject and from which nothing loads.
	ListSkipped() []SkippedPath
	// ExplainSkipped returns the reason for which a definition that has the name does not load, or nil.
	ExplainSkipped(name string) error
	// AddLocalSubjects adds to subjects those that this machine defines outside the tree, in order of precedence.
	// Each description then names the definition that overrides it.
	AddLocalSubjects(ctx context.Context, subjects []Subject) ([]Subject, error)
}

// SkippedPath is a file or a directory from which nothing loads.
type SkippedPath struct {
	Path    string
	FoundAt string // differs from Path behind a link
	Reason  string // a message
}

// Evaluator decides one subject's calls without its tree, with the code that Subject.Decide runs. Its answers have
// no usable span, and omit the cause of an absent tool.
type Evaluator interface {
	Decide(call model.Call) model.Answer
	// Locate returns the line of the rule or the mode by which Decide allowed a call. It is zero if neither is
	// responsible, and its Path may be empty for a line of the subject's own file.
	Locate(answer model.Answer) model.Location
	// Compare returns the grants that the subject has over base, an evaluator of the same provider, by its tools, its
	// permission mode and its own rules. It ignores the rules of both sessions.
	Compare(base Evaluator) []model.Grant
}

// EncodedPart is one part of an encoded evaluator. Subjects share most parts, so store each Digest once.
type EncodedPart struct {
	// Digest starts with "PROVIDER:", except for Claude Code.
	Digest string
	JSON   string
}

// FindDecoder returns the provider that encoded the part with that digest.
func (r *Registry) FindDecoder(digest string) (EvaluatorDecoder, error) {
	name, _, hasName := strings.Cut(digest, ":")
	if !hasName {
		name = model.ProviderClaude.String()
	}
	return r.Find(name)
}

// EvaluatorPart is a decoded EncodedPart. It is immutable, so it can be cached by its digest.
type EvaluatorPart interface {
	// CountItems returns the number of tools, rules and skills in the part, as a measure of its memory.
	CountItems() int
}

// EvaluatorDecoder rebuilds the evaluators that Subject.EncodeEvaluator of this or an earlier release encoded.
type EvaluatorDecoder interface {
	DecodePart(encoded string) (EvaluatorPart, error)
	// NewEvaluator takes the results of DecodePart, in the order of EncodeEvaluator. It does not parse rules again.
	NewEvaluator(parts []EvaluatorPart) (Evaluator, error)
}

// CallParser parses a call in the provider's own syntax.
type CallParser interface {
	ParseCall(text string) (model.Call, error)
}
