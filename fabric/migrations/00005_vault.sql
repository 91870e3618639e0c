-- +goose Up

-- One row, written by whoever first opens the store. That decides whether it has a key.
CREATE TABLE vault (
    id         INTEGER PRIMARY KEY CHECK (id = 1),
    salt       BLOB NOT NULL,              -- empty without a key
    proof      BLOB NOT NULL,              -- derived from the key and the salt, to tell a wrong key
    era        INTEGER NOT NULL DEFAULT 0, -- how often something was forgotten
    unscrubbed INTEGER NOT NULL DEFAULT 0  -- the files may still hold bytes of what was forgotten or encrypted
) STRICT;

INSERT INTO vault (id, salt, proof) SELECT 1, x'', x'' WHERE EXISTS (SELECT 1 FROM texts) OR EXISTS (SELECT 1 FROM settings);
