CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE sessions (
    key INTEGER PRIMARY KEY,
    origin TEXT NOT NULL,
    id TEXT NOT NULL,
    cwd TEXT,
    forgotten INTEGER NOT NULL DEFAULT 0,
    -- These two outlive `forget`, so that its forks are still known to be of one project.
    project_digest TEXT,
    remote_digest TEXT,
    team TEXT,  -- for a teammate's session, the remote that it was shared under; its id is then ID@ORIGIN
    UNIQUE (id, origin)
);
CREATE TABLE subagents (parent TEXT NOT NULL, session INTEGER NOT NULL, PRIMARY KEY (parent, session)) WITHOUT ROWID;
CREATE INDEX subagents_by_session ON subagents (session);

-- A session has one stream for what was sent to it (part is NULL) and one for each reading of a transcript.
CREATE TABLE streams (
    key INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    part TEXT,
    rank INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    current INTEGER NOT NULL DEFAULT 1,
    copy_of TEXT  -- the session it says it copies; '' when it says only that it is a copy
);
CREATE INDEX streams_by_session ON streams (session);
CREATE INDEX streams_by_original ON streams (copy_of) WHERE copy_of IS NOT NULL;

-- The events first..last of one stream, as zstd-compressed MessagePack. seq numbers the first one at its origin.
CREATE TABLE blocks (
    last INTEGER PRIMARY KEY,
    first INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    origin TEXT NOT NULL,
    seq INTEGER NOT NULL,
    time INTEGER NOT NULL,
    corrects INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX blocks_by_stream ON blocks (stream);
CREATE TRIGGER blocks_are_not_changed BEFORE UPDATE ON blocks
WHEN NOT EXISTS (SELECT 1 FROM meta WHERE key = 'forgetting')
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER blocks_are_not_deleted BEFORE DELETE ON blocks
WHEN NOT EXISTS (SELECT 1 FROM meta WHERE key = 'forgetting')
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

CREATE TABLE ids (stream INTEGER NOT NULL, id TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (stream, id))
WITHOUT ROWID;

-- Digests of prompts and compactions. Streams that share one are kin: one holds a copy of the other's records.
CREATE TABLE landmarks (digest TEXT NOT NULL, stream INTEGER NOT NULL, PRIMARY KEY (digest, stream)) WITHOUT ROWID;
CREATE TABLE kin (stream INTEGER NOT NULL, other INTEGER NOT NULL, PRIMARY KEY (stream, other)) WITHOUT ROWID;
-- A fork's copies of forgotten records, which stay out of its later readings too.
CREATE TABLE erased (session INTEGER NOT NULL, id TEXT NOT NULL, PRIMARY KEY (session, id)) WITHOUT ROWID;

-- How far each transcript was read. A file that is not recorded keeps only the digest of its path.
CREATE TABLE sources (key TEXT PRIMARY KEY, path TEXT, host TEXT, session TEXT, cursor BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE excluded_sessions (digest TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE pauses (since INTEGER NOT NULL, until INTEGER);

-- The projects that are or were shared, and how far each one's stream was read. See team.py.
CREATE TABLE team_shares (
    remote TEXT PRIMARY KEY,
    folder TEXT NOT NULL,
    servers TEXT NOT NULL,
    active INTEGER NOT NULL,
    stream TEXT,
    generation INTEGER NOT NULL DEFAULT 0,
    received INTEGER NOT NULL DEFAULT 0,
    received_at INTEGER NOT NULL DEFAULT 0,
    acknowledged INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
-- The sessions that may be in a stream, and the position up to which they are known to be (-1: some may be).
CREATE TABLE team_sent (
    remote TEXT NOT NULL,
    session INTEGER NOT NULL,
    position INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'stale', 'closing', 'closed')),
    PRIMARY KEY (remote, session)
) WITHOUT ROWID;
CREATE INDEX team_sent_to_withdraw ON team_sent (remote) WHERE state IN ('stale', 'closing');
-- How many rounds each run of the daemon has sent, to tell its own messages from those of a copy of this file.
CREATE TABLE team_runs (run TEXT PRIMARY KEY, rounds INTEGER NOT NULL) WITHOUT ROWID;
-- Teammates' sessions that were forgotten before any of them arrived.
CREATE TABLE team_forgotten (remote TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (remote, id)) WITHOUT ROWID;
CREATE TABLE team_incidents (
    remote TEXT NOT NULL, kind TEXT NOT NULL, count INTEGER NOT NULL, at INTEGER NOT NULL, detail TEXT NOT NULL,
    sequence INTEGER,
    PRIMARY KEY (remote, kind)
) WITHOUT ROWID;
