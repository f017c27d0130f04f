-- +goose Up
-- The sweep reads the comments and reviews of open pull requests in rotation, least recently reconciled first.
ALTER TABLE pulls ADD COLUMN reconciled_at BIGINT NOT NULL DEFAULT 0;
