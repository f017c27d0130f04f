-- +goose Up
-- A repository is indexed again when the server's release differs from the one that indexed it.
ALTER TABLE repos ADD COLUMN indexed_by TEXT NOT NULL DEFAULT '';
