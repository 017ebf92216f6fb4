-- The call guard. A record that is read whole is JSON; its other columns are for finding it.
-- A column named person holds an application's user id, since USER is a reserved word.

ALTER TABLE application_keys ADD COLUMN task TEXT;
ALTER TABLE application_keys ADD COLUMN person TEXT;

CREATE TABLE journal (
    id TEXT NOT NULL PRIMARY KEY,
    at BIGINT NOT NULL,
    verb TEXT NOT NULL,
    -- success, error, timeout or refused.
    outcome TEXT NOT NULL,
    task TEXT,
    person TEXT,
    endpoint TEXT,
    -- What the row adds to its counters. Money is in millionths of a dollar.
    money BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX journal_by_task ON journal (task, id) WHERE task IS NOT NULL;
CREATE INDEX journal_by_person ON journal (person, id) WHERE person IS NOT NULL;
CREATE INDEX journal_by_failure ON journal (outcome, id) WHERE outcome <> 'success';

-- The last group of rows from each run of the server, so that none is written twice.
CREATE TABLE journal_groups (id TEXT NOT NULL PRIMARY KEY);

-- Calls under way or awaiting their report, with the row that each gets if it never ends.
CREATE TABLE open_calls (id TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL);

-- The journal's sums, kept in the same transactions. '' is no task, person or endpoint.
CREATE TABLE tallies (
    task TEXT NOT NULL,
    person TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    span TEXT NOT NULL,
    bucket BIGINT NOT NULL,
    money BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (task, person, endpoint, span, bucket)
);

CREATE TABLE people (person TEXT NOT NULL PRIMARY KEY);

CREATE TABLE admissions (
    digest TEXT NOT NULL PRIMARY KEY,
    task TEXT NOT NULL,
    person TEXT,
    turn_ref TEXT,
    expires_at BIGINT NOT NULL,
    calls_left BIGINT NOT NULL
);
CREATE INDEX admissions_by_expiry ON admissions (expires_at);

CREATE TABLE guard_settings (name TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL);

CREATE TABLE blocks (
    id TEXT NOT NULL PRIMARY KEY,
    block_group TEXT NOT NULL,
    person TEXT NOT NULL,
    lifted_at BIGINT,
    record TEXT NOT NULL
);
CREATE UNIQUE INDEX one_active_block ON blocks (block_group, person) WHERE lifted_at IS NULL;

CREATE TABLE events (
    id TEXT NOT NULL PRIMARY KEY,
    kind TEXT NOT NULL,
    task TEXT,
    person TEXT,
    tells_person BIGINT NOT NULL,
    dedupe_key TEXT UNIQUE,
    record TEXT NOT NULL
);
CREATE INDEX events_by_kind ON events (kind, id);
CREATE INDEX events_by_person ON events (person, id);

CREATE TABLE inbox (
    account_id TEXT NOT NULL REFERENCES accounts (id) ON DELETE CASCADE,
    event_id TEXT NOT NULL REFERENCES events (id) ON DELETE CASCADE,
    read_at BIGINT,
    PRIMARY KEY (account_id, event_id)
);

-- Webhooks that have yet to be taken.
CREATE TABLE deliveries (
    webhook TEXT NOT NULL,
    event_id TEXT NOT NULL REFERENCES events (id) ON DELETE CASCADE,
    attempts BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    PRIMARY KEY (webhook, event_id)
);
CREATE INDEX deliveries_by_time ON deliveries (webhook, due_at);

CREATE TABLE activity (id TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL);

CREATE TABLE catalogues (
    source TEXT NOT NULL PRIMARY KEY,
    fetched_at BIGINT NOT NULL,
    record TEXT NOT NULL
);

-- The endpoints that fitted each task when last looked at, so that one that stops is noticed.
CREATE TABLE fitting (task TEXT NOT NULL, endpoint TEXT NOT NULL, PRIMARY KEY (task, endpoint));
