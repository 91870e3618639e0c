-- +goose Up

-- A row that names an episode belongs to that episode's session, and goes when it does.

-- The tool outputs that hold facts. The facts are parsed from the episode when they are wanted.
CREATE TABLE ledger (
    episode INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    facts   INTEGER NOT NULL
) STRICT;

-- The tool outputs that show a file.
CREATE TABLE readings (
    episode  INTEGER PRIMARY KEY,
    call     INTEGER NOT NULL, -- the episode that asked for it, or itself; this orders a file's readings
    project  TEXT NOT NULL,
    name     BLOB NOT NULL,    -- hidden: the project and the file's base name
    file     BLOB NOT NULL,    -- hidden: its path
    contents BLOB NOT NULL,    -- hidden
    label    BLOB NOT NULL     -- sealed: the path, and the lines that were asked for
) STRICT;
CREATE INDEX readings_by_file ON readings (name, file, call);

CREATE TABLE corrections (
    corrects INTEGER NOT NULL, -- the episode that is superseded
    episode  INTEGER NOT NULL, -- and the one that supersedes it
    PRIMARY KEY (corrects, episode)
) STRICT, WITHOUT ROWID;

-- The Semantic Atlas. A summary is of an episode or of a code symbol.
CREATE TABLE summaries (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    episode INTEGER UNIQUE,   -- NULL for a symbol
    symbol  BLOB,             -- hidden: its qualified name; NULL for an episode
    source  BLOB NOT NULL,    -- hidden: the hash of what was summarised
    body    BLOB NOT NULL,    -- sealed: the name of the file or symbol, and the text
    at      INTEGER NOT NULL,
    UNIQUE (project, symbol)
) STRICT;

-- What a provider said of a turn's tokens, as a harness reported it.
CREATE TABLE usages (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    at      INTEGER NOT NULL,
    record  BLOB NOT NULL -- sealed
) STRICT;
CREATE INDEX usages_by_session ON usages (project, session);
