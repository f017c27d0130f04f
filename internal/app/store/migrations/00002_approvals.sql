-- +goose Up
-- The base branch's tip when the review was made, and the commits that the review before it had not seen.
ALTER TABLE reviews ADD COLUMN tip_sha TEXT NOT NULL DEFAULT '';
ALTER TABLE reviews ADD COLUMN commits TEXT NOT NULL DEFAULT 'null';
CREATE INDEX reviews_of_groups ON reviews (repo_id, created_at) WHERE kind = 'group';

ALTER TABLE decisions ADD COLUMN reason TEXT NOT NULL DEFAULT '';
ALTER TABLE decisions ADD COLUMN earliest BIGINT NOT NULL DEFAULT 0;

ALTER TABLE commands ADD COLUMN admission TEXT NOT NULL DEFAULT 'admitted';

ALTER TABLE check_runs ADD COLUMN conclusion TEXT NOT NULL DEFAULT '';

CREATE INDEX pushes_by_commit ON pushes (repo_id, sha);
