-- +goose Up

CREATE TABLE folds (
    id               INTEGER PRIMARY KEY, -- random, since a chat claims a fold by showing its id
    tenant           BLOB NOT NULL,       -- hidden
    project          TEXT NOT NULL,
    session          TEXT NOT NULL,
    label            BLOB NOT NULL,       -- sealed: description and goal
    summary          BLOB NOT NULL,       -- sealed
    after_episode    INTEGER NOT NULL,    -- the store's last ones when it opened
    after_turn       INTEGER NOT NULL,
    tokens_at_open   INTEGER NOT NULL,
    tokens_reclaimed INTEGER NOT NULL,
    opened_at        INTEGER NOT NULL,
    closed_at        INTEGER NOT NULL     -- 0 while it is open
) STRICT;
CREATE INDEX folds_by_session ON folds (project, session, closed_at);

-- A fold's stretch of one chat. The chat that opened a fold may be in another session than the fold.
CREATE TABLE traces (
    fold      INTEGER NOT NULL,
    committed INTEGER NOT NULL,
    tenant    BLOB NOT NULL,    -- hidden
    project   TEXT NOT NULL,
    session   TEXT NOT NULL,
    root      BLOB NOT NULL,    -- hidden
    start     INTEGER NOT NULL, -- where the stretch begins, counting the chat's messages from 0
    depth     INTEGER NOT NULL, -- of node
    node      BLOB NOT NULL,    -- hidden: the last request's last message, or while the fold is open, the one that claimed it
    episodes  TEXT NOT NULL,    -- JSON array of ids, empty while the fold is open
    PRIMARY KEY (fold, committed)
) STRICT;
CREATE INDEX traces_by_chat ON traces (project, session, root);

-- The plan that was last applied to a chat from outside the proxy.
CREATE TABLE applied (
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    root    BLOB NOT NULL,    -- hidden
    depth   INTEGER NOT NULL, -- of node
    node    BLOB NOT NULL,    -- hidden: the last message that it was made for
    plan    INTEGER NOT NULL,
    PRIMARY KEY (project, session, root)
) STRICT, WITHOUT ROWID;

-- The files in the server's --slot-save-path, and the sessions whose tokens each may hold.
CREATE TABLE slot_files (
    name        TEXT NOT NULL,
    project     TEXT NOT NULL,
    session     TEXT NOT NULL,
    at          INTEGER NOT NULL,
    restored_at INTEGER NOT NULL, -- 0 if never
    PRIMARY KEY (name, project, session)
) STRICT, WITHOUT ROWID;
