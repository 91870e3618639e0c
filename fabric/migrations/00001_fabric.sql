-- +goose Up

-- Columns marked "sealed" or "hidden" pass through the codec, so SQL may compare them for equality at most.
-- Ids are never reused, because plans, postings and clients refer to them. Times are Unix nanoseconds.

CREATE TABLE texts (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    hash BLOB NOT NULL UNIQUE, -- hidden
    body BLOB NOT NULL         -- sealed
) STRICT;

CREATE TABLE episodes (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    parent   INTEGER NOT NULL, -- 0 for a chat's first message
    node     BLOB NOT NULL,    -- hidden
    version  BLOB NOT NULL,    -- hidden
    root     BLOB NOT NULL,    -- hidden
    depth    INTEGER NOT NULL,
    project  TEXT NOT NULL,
    session  TEXT NOT NULL,    -- the first one that recorded it
    role     TEXT NOT NULL,
    label    BLOB NOT NULL,    -- sealed: tool name and call id
    output   INTEGER NOT NULL,
    aborted  INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    size     INTEGER NOT NULL, -- searchable bytes
    passages INTEGER NOT NULL,
    UNIQUE (node, version)
) STRICT;
-- Holds all that a search needs to lay out a chat, which is then one range to read.
CREATE INDEX episodes_by_tree ON episodes (root, parent, passages, at, role);

CREATE TABLE parts (
    episode INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    kind    INTEGER NOT NULL,
    label   BLOB NOT NULL, -- sealed: name and id
    text    INTEGER NOT NULL,
    PRIMARY KEY (episode, ordinal)
) STRICT, WITHOUT ROWID;

-- A chat is one tree under one session name. Its live branch ends at head.
CREATE TABLE chats (
    project   TEXT NOT NULL,
    session   TEXT NOT NULL,
    tenant    BLOB NOT NULL, -- hidden
    root      BLOB NOT NULL, -- hidden
    committed INTEGER NOT NULL,
    head      INTEGER NOT NULL,
    turns     INTEGER NOT NULL,
    first_at  INTEGER NOT NULL,
    last_at   INTEGER NOT NULL,
    PRIMARY KEY (project, session, tenant, root)
) STRICT, WITHOUT ROWID;
CREATE INDEX chats_by_root ON chats (root);

CREATE TABLE plans (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant  BLOB NOT NULL, -- hidden
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    texts   TEXT NOT NULL, -- JSON array of text ids
    at      INTEGER NOT NULL
) STRICT;

CREATE TABLE marks (
    key     BLOB PRIMARY KEY, -- hidden
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    plan    INTEGER NOT NULL,
    state   BLOB NOT NULL     -- sealed
) STRICT, WITHOUT ROWID;

CREATE TABLE turns (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant  BLOB NOT NULL, -- hidden
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    at      INTEGER NOT NULL,
    leaf    INTEGER NOT NULL,
    reply   INTEGER NOT NULL,
    head    TEXT NOT NULL, -- JSON array of text ids
    plan    INTEGER NOT NULL,
    receipt BLOB NOT NULL  -- sealed
) STRICT;
CREATE INDEX turns_by_session ON turns (session);

CREATE TABLE anchors (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    project   TEXT NOT NULL,
    session   TEXT NOT NULL,
    kind      TEXT NOT NULL,
    text      INTEGER NOT NULL,
    pinned_by TEXT NOT NULL,
    at        INTEGER NOT NULL,
    UNIQUE (project, session, kind, text)
) STRICT;

CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value BLOB NOT NULL -- sealed
) STRICT;

-- The keyword index. A segment covers the episodes in (after, upto] and has 2^bits buckets.
CREATE TABLE segments (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    after INTEGER NOT NULL UNIQUE,
    upto  INTEGER NOT NULL,
    size  INTEGER NOT NULL,
    bits  INTEGER NOT NULL
) STRICT;

CREATE TABLE buckets (
    id    INTEGER PRIMARY KEY, -- segment and bucket number
    lists BLOB NOT NULL        -- sealed
) STRICT;

CREATE TABLE models (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    name  TEXT NOT NULL,
    probe BLOB NOT NULL -- sealed: its vector for a fixed text
) STRICT;

CREATE TABLE vectors (
    model   INTEGER NOT NULL,
    passage INTEGER NOT NULL, -- episode and passage number
    vector  BLOB NOT NULL,    -- sealed
    PRIMARY KEY (model, passage)
) STRICT;

-- The signs of a project's vectors, many to a row, for scanning them all.
CREATE TABLE sketches (
    id      INTEGER PRIMARY KEY,
    model   INTEGER NOT NULL,
    project TEXT NOT NULL,
    block   BLOB NOT NULL -- sealed
) STRICT;
CREATE INDEX sketches_by_project ON sketches (model, project);

-- The words of what was said, each embedded alone.
CREATE TABLE words (
    id      INTEGER PRIMARY KEY,
    model   INTEGER NOT NULL,
    key     INTEGER NOT NULL, -- as a term's
    pending INTEGER NOT NULL,
    value   BLOB NOT NULL,    -- sealed: the word while it is pending, and then its vector
    UNIQUE (model, key)
) STRICT;
CREATE INDEX pending_words ON words (model) WHERE pending;
