-- These two outlive `forget`, so that its forks are still known to be of one project.
ALTER TABLE sessions ADD project_digest TEXT;
ALTER TABLE sessions ADD remote_digest TEXT;
UPDATE sessions SET project_digest = digest_of_project(cwd) WHERE cwd IS NOT NULL;
-- For a teammate's session, the remote that it was shared under. Its id is then ID@ORIGIN.
ALTER TABLE sessions ADD team TEXT;
CREATE INDEX subagents_by_session ON subagents (session);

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
