-- +goose Up
-- One row for each period in which a default branch had a component.
CREATE TABLE components (
    id         TEXT PRIMARY KEY,
    repo_id    BIGINT NOT NULL,
    added_at   BIGINT NOT NULL, -- 0 if the start of the period is unknown
    removed_at BIGINT NOT NULL, -- 0 while the component is present
    type       TEXT NOT NULL,
    provider   TEXT NOT NULL,
    pinned     BOOLEAN NOT NULL,
    forbidden  BOOLEAN NOT NULL,
    sort_key   TEXT NOT NULL,
    purl       TEXT NOT NULL,
    search     TEXT NOT NULL,
    detail     TEXT NOT NULL
);
CREATE INDEX components_by_repo ON components (repo_id, removed_at);
CREATE INDEX components_in_order ON components (sort_key, id, repo_id, added_at, removed_at, type, provider, pinned, forbidden);
CREATE INDEX components_forbidden ON components (forbidden, repo_id);

CREATE TABLE component_coverage (
    repo_id    BIGINT PRIMARY KEY,
    started_at BIGINT NOT NULL, -- from this time on, removed components are recorded
    gaps       TEXT NOT NULL    -- a JSON list of the parts of the repository that were not searched
);

-- The next sweep indexes every repository again, which records its components.
UPDATE repos SET indexed_by = '', indexed_print = '';
