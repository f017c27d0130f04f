-- +goose Up
-- A row of `grants` may stand for several tools of one subject. See computeRowCounts for the value.
ALTER TABLE grants ADD COLUMN row_counts BIGINT NOT NULL DEFAULT 1;
DROP INDEX grants_by_time;
DROP INDEX grants_widening;
CREATE INDEX grants_by_time
    ON grants (at, id, repo_id, kind, direction, risk, capabilities, widens, unapproved, state, row_counts);
CREATE INDEX grants_widening
    ON grants (widens, at, id, repo_id, state, unapproved, kind, direction, risk, capabilities, row_counts);

-- A large review keeps its first part in `reviews`, and names the others by their digests.
ALTER TABLE reviews ADD COLUMN parts TEXT NOT NULL DEFAULT '[]';
CREATE TABLE review_parts (
    id      TEXT NOT NULL,
    repo_id BIGINT NOT NULL,
    detail  TEXT NOT NULL,
    PRIMARY KEY (repo_id, id)
);

-- The number of ids in `covers`, which can be too long for a page to read.
ALTER TABLE decisions ADD COLUMN covered_count BIGINT NOT NULL DEFAULT 0;
UPDATE decisions SET covered_count = LENGTH(covers) - LENGTH(REPLACE(covers, ':', ''));

-- Indexing rewrites only the subjects whose digest has changed.
ALTER TABLE agents ADD COLUMN digest TEXT NOT NULL DEFAULT '';

-- The digest of the row of `access_parts` that holds the repository's CallIndex.
ALTER TABLE repos ADD COLUMN call_index TEXT NOT NULL DEFAULT '';
