-- +goose Up
-- Where the ref was before the push: zeros for a new branch, and empty if that is not known.
ALTER TABLE pushes ADD COLUMN before_sha TEXT NOT NULL DEFAULT '';

-- The branch that the ledger has followed, and who last made another branch the default one.
ALTER TABLE repos ADD COLUMN ledger_branch TEXT NOT NULL DEFAULT '';
ALTER TABLE repos ADD COLUMN default_branch_change TEXT NOT NULL DEFAULT '{}';
UPDATE repos SET ledger_branch = default_branch;

-- A pull request whose verdict is a failure can also have a grant that needs approval.
ALTER TABLE pulls ADD COLUMN needs_approval BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE pulls SET needs_approval = TRUE WHERE state = 'open' AND (verdict = 'needs-approval' OR verdict = 'fail'
    AND EXISTS (SELECT 1 FROM reviews WHERE reviews.id = pulls.review_id AND reviews.detail LIKE '%"pending":["%'));
CREATE INDEX pulls_needing_approval ON pulls (needs_approval, state);
