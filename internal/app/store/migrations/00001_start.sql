-- One text serves SQLite and PostgreSQL. Times are Unix milliseconds, 0 for never.

-- +goose Up
CREATE TABLE installations (
    id         BIGINT PRIMARY KEY,
    account    TEXT NOT NULL,
    suspended  BOOLEAN NOT NULL DEFAULT FALSE,
    removed_at BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE repos (
    id              BIGINT PRIMARY KEY,
    installation_id BIGINT NOT NULL,
    owner           TEXT NOT NULL,
    name            TEXT NOT NULL,
    default_branch  TEXT NOT NULL,
    added_at        BIGINT NOT NULL,
    removed_at      BIGINT NOT NULL DEFAULT 0,
    activity        TEXT NOT NULL DEFAULT '',
    indexed_sha     TEXT NOT NULL DEFAULT '',
    indexed_print   TEXT NOT NULL DEFAULT '',
    indexed_at      BIGINT NOT NULL DEFAULT 0,
    index_problem   TEXT NOT NULL DEFAULT '',
    agents          BIGINT NOT NULL DEFAULT 0,
    surveyed_at     BIGINT NOT NULL DEFAULT 0,
    requirement     TEXT NOT NULL DEFAULT ''
);
CREATE INDEX repos_by_installation ON repos (installation_id);

CREATE TABLE pulls (
    repo_id        BIGINT NOT NULL,
    number         BIGINT NOT NULL,
    state          TEXT NOT NULL DEFAULT 'open',
    title          TEXT NOT NULL DEFAULT '',
    author         TEXT NOT NULL DEFAULT '',
    head_sha       TEXT NOT NULL DEFAULT '',
    head_ref       TEXT NOT NULL DEFAULT '',
    base_ref       TEXT NOT NULL DEFAULT '',
    base_print     TEXT NOT NULL DEFAULT '',
    quiet          BOOLEAN NOT NULL DEFAULT FALSE,
    touches        BOOLEAN NOT NULL DEFAULT FALSE,
    review_id      TEXT NOT NULL DEFAULT '',
    verdict        TEXT NOT NULL DEFAULT '',
    headline       TEXT NOT NULL DEFAULT '',
    posted         TEXT NOT NULL DEFAULT '{}',
    updated_at     BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repo_id, number)
);
CREATE INDEX pulls_by_head ON pulls (repo_id, head_sha);
CREATE INDEX pulls_by_state ON pulls (state, verdict);

CREATE TABLE reviews (
    id            TEXT PRIMARY KEY,
    repo_id       BIGINT NOT NULL,
    kind          TEXT NOT NULL,
    number        BIGINT NOT NULL,
    seq           BIGINT NOT NULL,
    head_sha      TEXT NOT NULL,
    base_sha      TEXT NOT NULL,
    base_ref      TEXT NOT NULL,
    verdict       TEXT NOT NULL,
    digest        TEXT NOT NULL,
    grants        TEXT NOT NULL,
    authors       TEXT NOT NULL,
    detail        TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    published_at  BIGINT NOT NULL DEFAULT 0,
    after_comment BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX reviews_by_pull ON reviews (repo_id, number, kind, seq);
CREATE INDEX reviews_by_head ON reviews (repo_id, head_sha);

CREATE TABLE check_runs (
    repo_id     BIGINT NOT NULL,
    head_sha    TEXT NOT NULL,
    digest      TEXT NOT NULL,
    external_id TEXT NOT NULL,
    done        BOOLEAN NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (repo_id, head_sha)
);

CREATE TABLE decisions (
    repo_id   BIGINT NOT NULL,
    number    BIGINT NOT NULL,
    kind      TEXT NOT NULL,
    via       TEXT NOT NULL,
    source_id BIGINT NOT NULL,
    login     TEXT NOT NULL,
    teams     TEXT NOT NULL,
    review_id TEXT NOT NULL,
    covers    TEXT NOT NULL,
    at        BIGINT NOT NULL,
    PRIMARY KEY (repo_id, number, kind, via, source_id)
);

CREATE TABLE pushes (
    repo_id BIGINT NOT NULL,
    ref     TEXT NOT NULL,
    sha     TEXT NOT NULL,
    login   TEXT NOT NULL,
    at      BIGINT NOT NULL,
    PRIMARY KEY (repo_id, ref, sha, login)
);

CREATE TABLE commands (
    repo_id  BIGINT NOT NULL,
    id       TEXT NOT NULL,
    number   BIGINT NOT NULL,
    login    TEXT NOT NULL,
    accepted BOOLEAN NOT NULL DEFAULT FALSE,
    replied  BOOLEAN NOT NULL DEFAULT FALSE,
    shut_out BOOLEAN NOT NULL DEFAULT FALSE,
    at       BIGINT NOT NULL,
    PRIMARY KEY (repo_id, id)
);

CREATE TABLE policies (
    installation_id BIGINT NOT NULL,
    repo_id         BIGINT NOT NULL, -- 0 for the organisation's
    present         BOOLEAN NOT NULL,
    last_valid      TEXT NOT NULL,
    problem         TEXT NOT NULL,
    fetched_at      BIGINT NOT NULL,
    PRIMARY KEY (installation_id, repo_id)
);

CREATE TABLE agents (
    id           TEXT PRIMARY KEY,
    repo_id      BIGINT NOT NULL,
    name         TEXT NOT NULL,
    scope        TEXT NOT NULL,
    path         TEXT NOT NULL,
    search       TEXT NOT NULL,
    capabilities BIGINT NOT NULL,
    reaches      BIGINT NOT NULL,
    risk         BIGINT NOT NULL,
    toolset      TEXT NOT NULL,
    errors       BIGINT NOT NULL,
    warnings     BIGINT NOT NULL
);
CREATE INDEX agents_by_repo ON agents (repo_id, capabilities);
CREATE INDEX agents_by_risk ON agents (risk DESC, name, id, repo_id, capabilities);
CREATE INDEX agents_by_name ON agents (name, toolset, repo_id);

CREATE TABLE agent_details (
    id      TEXT PRIMARY KEY,
    repo_id BIGINT NOT NULL,
    detail  TEXT NOT NULL
);
CREATE INDEX agent_details_by_repo ON agent_details (repo_id);

CREATE TABLE changes (
    id           TEXT PRIMARY KEY,
    repo_id      BIGINT NOT NULL,
    agent_id     TEXT NOT NULL,
    name         TEXT NOT NULL,
    widens       BOOLEAN NOT NULL,
    capabilities BIGINT NOT NULL,
    state        TEXT NOT NULL,
    number       BIGINT NOT NULL,
    sha          TEXT NOT NULL,
    review_id    TEXT NOT NULL,
    author       TEXT NOT NULL,
    approvers    TEXT NOT NULL,
    at           BIGINT NOT NULL,
    detail       TEXT NOT NULL
);
CREATE INDEX changes_by_time ON changes (at, id, repo_id, capabilities, widens, state);
CREATE INDEX changes_by_repo ON changes (repo_id, number);
CREATE INDEX changes_by_agent ON changes (agent_id, at);
CREATE INDEX changes_by_name ON changes (name, at, id, repo_id);
CREATE INDEX changes_by_author ON changes (author, at, id, repo_id);
CREATE INDEX changes_widening ON changes (widens, at, repo_id, state);

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    login      TEXT NOT NULL,
    token      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL
);

CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);

CREATE TABLE tasks (
    name            TEXT PRIMARY KEY,
    kind            TEXT NOT NULL,
    args            TEXT NOT NULL,
    installation_id BIGINT NOT NULL,
    background      BOOLEAN NOT NULL,
    delivery        TEXT NOT NULL,
    wanted          BIGINT NOT NULL,
    added_at        BIGINT NOT NULL
);
CREATE INDEX tasks_by_installation ON tasks (installation_id, background);

CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE replicas (
    id      TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);
