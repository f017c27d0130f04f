package audit

import (
	"context"

	"agentgate/internal/app/inventory"

	"agentgate/internal/builtin"
	"agentgate/internal/github"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/pullrequest"
	"agentgate/internal/review"
)

// readCommit reads an earlier commit of the default branch. Its policy is the organisation's as it is now, with the
// commit's own policy file if that is valid.
func (l *ledger) readCommit(ctx context.Context, sha string) (*inventory.State, error) {
	if sha == l.head.SHA {
		return l.head, nil
	}
	// A reader keeps each tree that it has read, so a long walk takes a new one for each commit.
	reader := l.NewReader()
	p := l.head.Policy
	snapshot, err := reader.LoadSnapshot(ctx, p.EffectivePolicy, sha)
	if err != nil {
		return nil, err
	}
	ownFile := snapshot.AuxiliaryFiles[policy.RepositoryPath]
	if getFileText(ownFile) == getFileText(l.head.Snapshot.AuxiliaryFiles[policy.RepositoryPath]) {
		return &inventory.State{SHA: sha, Policy: p, Snapshot: snapshot}, nil
	}
	p.EffectivePolicy = withRepositoryFile(p.EffectivePolicy, ownFile)
	snapshot, err = reader.LoadSnapshot(ctx, p.EffectivePolicy, sha)
	return &inventory.State{SHA: sha, Policy: p, Snapshot: snapshot}, err
}

func getFileText(file *model.File) string {
	if file == nil {
		return ""
	}
	return file.Text
}

// withRepositoryFile returns the policy with another repository layer. An invalid file leaves it as it is.
func withRepositoryFile(p review.EffectivePolicy, file *model.File) review.EffectivePolicy {
	var layer *policy.File
	if file != nil {
		var err error
		layer, err = builtin.Engine().ParsePolicy(file, false)
		if err != nil {
			return p
		}
	}
	return builtin.Engine().NewEffectivePolicy(p.Layers.Org, layer, p.Sources, nil)
}

// isUnreadable reports whether a commit is past a limit, or GitHub has dropped it after a force push.
func isUnreadable(err error) bool { return pullrequest.IsPermanent(err) || github.IsNotFound(err) }
