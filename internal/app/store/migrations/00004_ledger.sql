-- The ledger: one row for each power that was gained or lost, and an index of every kind of subject.
-- Rows of `changes` that have no entry yet are converted by Store.upgradeChanges, which runs after the migrations.

-- +goose Up
CREATE TABLE entries (
    id      TEXT PRIMARY KEY,
    repo_id BIGINT NOT NULL,
    seq     BIGINT NOT NULL, -- its place in the default branch's history, or 0 if it is not on that branch
    number  BIGINT NOT NULL,
    detail  TEXT NOT NULL
);
CREATE INDEX entries_by_seq ON entries (repo_id, seq);
CREATE INDEX entries_by_pull ON entries (repo_id, number);

-- Everyone whom an entry names, so that a search for a person does not read the whole ledger.
CREATE TABLE entry_people (
    entry_id TEXT NOT NULL,
    login    TEXT NOT NULL,
    repo_id  BIGINT NOT NULL,
    PRIMARY KEY (entry_id, login)
);
CREATE INDEX entry_people_by_login ON entry_people (login, entry_id);

CREATE TABLE grants (
    id           TEXT PRIMARY KEY,
    repo_id      BIGINT NOT NULL,
    entry_id     TEXT NOT NULL,
    subject_id   TEXT NOT NULL,
    seq          BIGINT NOT NULL,
    holding      TEXT NOT NULL, -- names the subject and the power; empty if the row takes no part in a replay
    kind         TEXT NOT NULL,
    direction    TEXT NOT NULL,
    risk         TEXT NOT NULL,
    capabilities BIGINT NOT NULL,
    widens       BOOLEAN NOT NULL,
    unapproved   BOOLEAN NOT NULL,
    state        TEXT NOT NULL,
    authors      TEXT NOT NULL,
    approvers    TEXT NOT NULL,
    at           BIGINT NOT NULL,
    detail       TEXT NOT NULL
);
CREATE INDEX grants_by_time ON grants (at, id, repo_id, kind, direction, risk, capabilities, widens, unapproved, state);
CREATE INDEX grants_widening ON grants (widens, at, id, repo_id, state, unapproved, kind, direction, risk, capabilities);
CREATE INDEX grants_by_repo ON grants (repo_id, seq);
CREATE INDEX grants_by_entry ON grants (entry_id);
CREATE INDEX grants_by_subject ON grants (subject_id, at, id, repo_id);

ALTER TABLE changes ADD COLUMN entry_id TEXT NOT NULL DEFAULT '';
ALTER TABLE changes ADD COLUMN authors TEXT NOT NULL DEFAULT '';
ALTER TABLE changes ADD COLUMN lost BIGINT NOT NULL DEFAULT 0;
CREATE INDEX changes_by_entry ON changes (entry_id);
DROP INDEX changes_by_author;
DROP INDEX changes_widening;
DROP INDEX changes_by_time;
DROP INDEX changes_by_name;
DROP INDEX changes_by_agent;
CREATE INDEX changes_by_name ON changes (name, agent_id);
CREATE INDEX changes_by_agent ON changes (agent_id, at, id, repo_id);
CREATE INDEX changes_by_time ON changes (at, id, repo_id, capabilities, lost, widens, state);

-- Merged pull requests whose rows need another look, because a decision may have arrived late.
CREATE TABLE unsettled_merges (
    repo_id BIGINT NOT NULL,
    number  BIGINT NOT NULL,
    wanted  BIGINT NOT NULL,
    PRIMARY KEY (repo_id, number)
);

ALTER TABLE repos ADD COLUMN subjects BIGINT NOT NULL DEFAULT 0;
ALTER TABLE repos ADD COLUMN ledger_sha TEXT NOT NULL DEFAULT '';
ALTER TABLE repos ADD COLUMN ledger_print TEXT NOT NULL DEFAULT '';
ALTER TABLE repos ADD COLUMN ledger_policy TEXT NOT NULL DEFAULT '';
ALTER TABLE repos ADD COLUMN ledger_push BIGINT NOT NULL DEFAULT 0;
ALTER TABLE repos ADD COLUMN ledger_at BIGINT NOT NULL DEFAULT 0;

-- The ledger goes on from the last commit that was indexed, unless the repository's past is still to be filled in.
UPDATE repos SET ledger_sha = indexed_sha, ledger_at = indexed_at
    WHERE indexed_sha <> '' AND NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.name = 'history ' || repos.id);

-- The next sweep indexes every repository again, which adds the new kinds of subject. The dashboard shows its progress.
UPDATE repos SET subjects = agents, indexed_print = '', indexed_at = 0;

-- `agents` now holds every kind of subject.
ALTER TABLE agents ADD COLUMN kind TEXT NOT NULL DEFAULT 'agent';
ALTER TABLE agents ADD COLUMN risk_level TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN access TEXT NOT NULL DEFAULT '';
DROP INDEX agents_by_risk;
DROP INDEX agents_by_name;
CREATE INDEX agents_by_risk ON agents (risk DESC, name, id, repo_id, kind, capabilities, reaches, risk_level, access);
CREATE INDEX agents_by_name ON agents (name, kind, toolset, repo_id, id);
CREATE INDEX agents_by_kind ON agents (kind, capabilities, reaches, risk_level, repo_id);

-- Tool lists and permission rules, named by their digest, which subjects share.
CREATE TABLE access_parts (
    id      TEXT NOT NULL,
    repo_id BIGINT NOT NULL,
    detail  TEXT NOT NULL,
    PRIMARY KEY (id, repo_id)
);
CREATE INDEX access_parts_by_repo ON access_parts (repo_id);
