-- +goose Up
-- The empty string is Claude Code.
ALTER TABLE agents ADD COLUMN provider TEXT NOT NULL DEFAULT '';
DROP INDEX agents_by_name;
CREATE INDEX agents_by_name ON agents (name, kind, provider, toolset, repo_id, id);
