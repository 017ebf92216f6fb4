-- A released migration is never edited: databases hold its checksum. Add another instead.
--
-- It runs on SQLite and PostgreSQL alike, so there are two types. Ids are UUIDs (version 7, which
-- sort by age) as TEXT, and times are milliseconds since 1970 as BIGINT. Words such as a role or
-- a kind have no CHECK, since SQLite cannot widen one without copying the table.

CREATE TABLE accounts (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    -- The name in lower case. The two databases disagree on lower() outside ASCII.
    folded_name TEXT NOT NULL UNIQUE,
    -- NULL is an account with no rights. It is kept so that records can still name it.
    role TEXT,
    password_hash TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    digest TEXT NOT NULL PRIMARY KEY,
    account_id TEXT NOT NULL REFERENCES accounts (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_account ON sessions (account_id);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

CREATE TABLE application_keys (
    id TEXT NOT NULL PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE jobs (
    id TEXT NOT NULL PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    name TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    ended_at BIGINT,
    calls BIGINT NOT NULL DEFAULT 0,
    requests BIGINT NOT NULL DEFAULT 0,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    scanned BIGINT NOT NULL DEFAULT 0,
    withheld BIGINT NOT NULL DEFAULT 0,
    searches BIGINT NOT NULL DEFAULT 0
);

-- Copied in when a job is made, so that new defaults never change a running job.
CREATE TABLE job_caps (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    meter TEXT NOT NULL,
    cap BIGINT NOT NULL,
    used BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (job_id, meter)
);
