-- rows.py says what the keys mean. Safe to run twice.
PRAGMA journal_mode = WAL;

CREATE TABLE IF NOT EXISTS model (only INTEGER PRIMARY KEY CHECK (only = 1), name TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS facts (
    -- Never reused: a number from one query must not name another tenant's row in the next.
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    run TEXT,
    head TEXT NOT NULL,
    tail TEXT NOT NULL,
    slot TEXT NOT NULL,
    claim TEXT NOT NULL,
    replaces TEXT NOT NULL,
    position TEXT NOT NULL,
    id TEXT NOT NULL,
    space TEXT NOT NULL,
    subject TEXT,
    entity TEXT NOT NULL,
    predicate TEXT NOT NULL,
    value TEXT NOT NULL,
    confidence REAL NOT NULL,
    at TEXT NOT NULL,
    exclusive INTEGER NOT NULL,
    run_id TEXT,
    source TEXT NOT NULL,
    untrusted INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS facts_by_scope ON facts (scope);
CREATE INDEX IF NOT EXISTS facts_by_run ON facts (run) WHERE run IS NOT NULL;
CREATE INDEX IF NOT EXISTS facts_by_head ON facts (head);
CREATE INDEX IF NOT EXISTS facts_by_tail ON facts (tail);
CREATE INDEX IF NOT EXISTS facts_by_replaces ON facts (replaces, position);

-- Apart from the text, so that a scan reads nothing else.
CREATE TABLE IF NOT EXISTS vectors (
    number INTEGER PRIMARY KEY REFERENCES facts ON DELETE CASCADE,
    vector BLOB NOT NULL
);
