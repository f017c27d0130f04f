package codex

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
)

// escalatedShell is the call of a command for which the model asks to leave the sandbox.
const escalatedShell = "BashEscalated"

// evaluator implements base.Evaluator.
type evaluator struct {
	Sandbox       string       `json:"sandbox"`
	HasNetwork    bool         `json:"hasNetwork,omitzero"`
	ExcludesTemp  bool         `json:"excludesTemp,omitzero"`
	WritableRoots []string     `json:"writableRoots,omitempty"`
	DeniedPaths   []deniedPath `json:"deniedPaths,omitempty"`

	NeverAsks         bool `json:"neverAsks,omitzero"`
	RejectsEscalation bool `json:"rejectsEscalation,omitzero"`
	RejectsPromptRule bool `json:"rejectsPromptRule,omitzero"`
	// MayAskAfterFailure is set if a command that the sandbox blocks can lead to a prompt.
	MayAskAfterFailure bool `json:"mayAskAfterFailure,omitzero"`
	// HasReviewer is set if a model answers approval requests.
	HasReviewer bool `json:"hasReviewer,omitzero"`

	Rules []prefixRule `json:"rules,omitempty"`
	// IsIncomplete is set if a rule file could not be evaluated.
	IsIncomplete bool     `json:"isIncomplete,omitzero"`
	Servers      []server `json:"servers,omitempty"`

	sandboxSpan, approvalSpan model.Span
}

type deniedPath struct {
	Pattern string `json:"pattern"`
	span    model.Span
}

func getEvaluator(access base.Access) *evaluator {
	e, _ := access.Evaluator.(*evaluator)
	return e
}

func newAnswer(decision model.Decision, span model.Span, reason string) model.Answer {
	return model.Answer{Decision: decision, Certain: true, Span: span, Reason: reason}
}

func (e *evaluator) Decide(call model.Call) model.Answer {
	switch {
	case call.Tool == "Bash" || call.Tool == escalatedShell:
		answer := e.decideCommand(call)
		answer.Certain = answer.Certain && !e.IsIncomplete
		return answer
	case call.Tool == "Read":
		return e.decideRead(call.Argument)
	case call.Tool == "Write" || call.Tool == "Edit":
		return e.decideWrite(call.Argument)
	case strings.HasPrefix(call.Tool, model.MCPPrefix):
		return e.decideServerTool(call.Tool)
	}
	return newAnswer(model.DecisionAllow, model.Span{}, display.Quote(call.Tool)+" needs no approval")
}

// requestApproval returns the answer for a call that needs approval for the given reason.
func (e *evaluator) requestApproval(isRejected bool, span model.Span, reason string) model.Answer {
	switch {
	case isRejected:
		return newAnswer(
			model.DecisionDeny,
			cmp.Or(span, e.approvalSpan),
			reason+", and `approval_policy` rejects the request",
		)
	case e.HasReviewer:
		return model.Answer{
			Decision: model.DecisionAllow,
			Span:     span,
			Reason:   reason + ", and a model reviews the request",
		}
	}
	return newAnswer(model.DecisionAsk, span, reason)
}

// runInSandbox returns the answer for a command that runs without approval.
func (e *evaluator) runInSandbox() model.Answer {
	if e.Sandbox == fullAccess {
		return newAnswer(model.DecisionAllow, e.sandboxSpan, "`"+fullAccess+"` has no sandbox")
	}
	answer := newAnswer(model.DecisionAllow, e.sandboxSpan, "it runs in the "+display.Quote(e.Sandbox)+" sandbox, ")
	if e.HasNetwork {
		answer.Sandbox, answer.Reason = model.SandboxOnline, answer.Reason+"with network access"
	} else {
		answer.Sandbox, answer.Reason = model.SandboxOffline, answer.Reason+"without network access"
	}
	return answer
}

func (e *evaluator) findDeniedPath(filePath string) (deniedPath, bool) {
	for _, denied := range e.DeniedPaths {
		if matches, _ := doublestar.Match(denied.Pattern+"/**", path.Clean(filePath)); matches {
			return denied, true
		}
	}
	return deniedPath{}, false
}

func (e *evaluator) decideRead(filePath string) model.Answer {
	if denied, found := e.findDeniedPath(filePath); found {
		answer := newAnswer(
			model.DecisionDeny,
			denied.span,
			"the permission profile denies "+display.Quote(denied.Pattern),
		)
		answer.Rule = denied.Pattern
		return answer
	}
	answer := e.runInSandbox()
	if answer.Sandbox != model.SandboxNone {
		answer.Sandbox, answer.Reason = model.SandboxOffline, "the sandbox can read every path that is not denied"
	}
	return answer
}

func (e *evaluator) decideWrite(filePath string) model.Answer {
	filePath = path.Clean(filePath)
	if e.Sandbox == fullAccess {
		return e.runInSandbox()
	}
	roots := slices.Clone(e.WritableRoots)
	if e.Sandbox == workspaceWrite {
		roots = append(roots, ".")
		if !e.ExcludesTemp {
			roots = append(roots, "/tmp")
		}
	}
	_, isDenied := e.findDeniedPath(filePath)
	if !isDenied && slices.ContainsFunc(roots, func(root string) bool { return isWritableBelow(root, filePath) }) {
		return newAnswer(model.DecisionAllow, e.sandboxSpan, "the sandbox can write that path")
	}
	return e.requestApproval(
		e.RejectsEscalation,
		e.sandboxSpan,
		"the "+display.Quote(e.Sandbox)+" sandbox cannot write that path",
	)
}

func isWritableBelow(root, filePath string) bool {
	relative, isBelow := strings.CutPrefix(filePath, strings.TrimSuffix(path.Clean(root), "/")+"/")
	if path.Clean(root) == "." {
		relative, isBelow = filePath, base.IsLocalPath(filePath)
	}
	first, _, _ := strings.Cut(relative, "/")
	return (isBelow || root == "/") && !slices.Contains([]string{".git", configDirectory, sharedDirectory}, first)
}
