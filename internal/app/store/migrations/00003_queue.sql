-- +goose Up
-- The queue gives each repository a share of its front lane.
ALTER TABLE tasks ADD COLUMN repo BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN front BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX tasks_in_front ON tasks (installation_id, front);

-- A row outlives its task, so that a task that was set aside is still suspect when it is added again.
CREATE TABLE crashes (
    task      TEXT PRIMARY KEY,
    crashes   BIGINT NOT NULL,
    set_aside BIGINT NOT NULL,
    at        BIGINT NOT NULL
);
