-- +goose Up

-- The code graph, in pages that only package cortex can read. It belongs to a project and to no session, and can
-- be made again from the files. A page's number is a serial number or one of a few thousand hash buckets.
CREATE TABLE code_pages (
    project TEXT NOT NULL,
    page    INTEGER NOT NULL,
    body    BLOB NOT NULL, -- sealed
    PRIMARY KEY (page, project)
) STRICT;
