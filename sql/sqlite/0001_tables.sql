-- Times are UTC, written as 2006-01-02 15:04:05.000000 so that they sort as text.

-- Each version of each script. sources is its files' text, as gzipped JSON, for people to read.
CREATE TABLE bose_script (
  script     TEXT NOT NULL,
  version    INTEGER NOT NULL,
  hash       TEXT NOT NULL,
  created_at TEXT NOT NULL,
  bytecode   BLOB NOT NULL,
  sources    BLOB,
  PRIMARY KEY (script, version)
);

-- Each process. owner is the dispatcher that has claimed it, or 0; turn counts its commits.
CREATE TABLE bose_process (
  process_key   INTEGER PRIMARY KEY AUTOINCREMENT,
  process_id    TEXT NOT NULL,
  script        TEXT NOT NULL,
  version       INTEGER NOT NULL,
  status        TEXT NOT NULL DEFAULT 'pending',
  turn          INTEGER NOT NULL DEFAULT 0,
  owner         INTEGER NOT NULL DEFAULT 0,
  watched       INTEGER NOT NULL DEFAULT 0,
  snapshot_size INTEGER NOT NULL DEFAULT 0,
  created_at    TEXT,
  updated_at    TEXT,
  waiting       TEXT,
  snapshot_file TEXT,
  result        TEXT,
  ERROR_DUMP    TEXT,
  snapshot      BLOB
);
CREATE UNIQUE INDEX bose_process_id ON bose_process (process_id);
CREATE INDEX bose_process_status ON bose_process (status, process_key, script, version);

-- The queue. Applications may insert kind, process_id, script, subprocess_id, lock_id, code, data and due_at (UTC).
-- ACTIVATE_FG: N new and unchecked, R ready once due, P parked for its lock, K kept for a later wait,
-- H held behind the start or an incident, E failed.
CREATE TABLE bose_event (
  event_id      INTEGER PRIMARY KEY AUTOINCREMENT,
  ACTIVATE_FG   TEXT NOT NULL DEFAULT 'N',
  due_at        TEXT DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
  process_key   INTEGER NOT NULL DEFAULT 0,
  grant_key     INTEGER NOT NULL DEFAULT 0,
  deaths        INTEGER NOT NULL DEFAULT 0,
  kind          TEXT,
  process_id    TEXT,
  script        TEXT,
  version       INTEGER NOT NULL DEFAULT 0,
  subprocess_id TEXT,
  lock_id       TEXT,
  slots         INTEGER NOT NULL DEFAULT 0,
  parked_at     TEXT,
  name          TEXT,
  wait_id       INTEGER NOT NULL DEFAULT 0,
  token         TEXT,
  mark          TEXT,
  incident      INTEGER NOT NULL DEFAULT 0,
  failed_at     TEXT,
  cause         TEXT,
  dump          TEXT,
  code          TEXT,
  data          TEXT
);
CREATE INDEX bose_event_due ON bose_event (ACTIVATE_FG, due_at);
CREATE INDEX bose_event_process ON bose_event (process_key, ACTIVATE_FG, due_at);
CREATE INDEX bose_event_lock ON bose_event (lock_id, ACTIVATE_FG, parked_at, due_at) WHERE lock_id IS NOT NULL;

-- Steps, output and notes, packed. A turn's own entries come first, then notes from outside a turn.
CREATE TABLE bose_log (
  process_key INTEGER NOT NULL,
  turn        INTEGER NOT NULL,
  part        INTEGER NOT NULL,
  entries     BLOB NOT NULL,
  PRIMARY KEY (process_key, turn, part)
) WITHOUT ROWID;

-- The keys of triggers already taken. A start's has its script and scope 0; any other has its process as scope.
CREATE TABLE bose_key (
  scope       INTEGER NOT NULL,
  script      TEXT NOT NULL,
  trigger_key TEXT NOT NULL,
  process_key INTEGER NOT NULL,
  event_id    INTEGER NOT NULL,
  PRIMARY KEY (scope, script, trigger_key)
) WITHOUT ROWID;
CREATE INDEX bose_key_process ON bose_key (process_key);

-- What a request or an upgrade gave.
CREATE TABLE bose_reply (
  process_key INTEGER NOT NULL,
  event_id    INTEGER NOT NULL,
  error       TEXT,
  result      TEXT,
  PRIMARY KEY (process_key, event_id)
) WITHOUT ROWID;

-- The holders of locks.
CREATE TABLE bose_grant (
  grant_key     INTEGER PRIMARY KEY AUTOINCREMENT,
  lock_id       TEXT NOT NULL,
  slots         INTEGER NOT NULL,
  process_key   INTEGER NOT NULL,
  process_id    TEXT NOT NULL,
  subprocess_id TEXT NOT NULL,
  taken_at      TEXT NOT NULL
);
CREATE INDEX bose_grant_lock ON bose_grant (lock_id);
CREATE INDEX bose_grant_process ON bose_grant (process_key);

-- The outbox. state: Q queued until due_at, R running until its heartbeats stop at due_at, D done.
-- A closed command's wait is over; a stopped one gets no further try.
CREATE TABLE bose_command (
  process_key     INTEGER NOT NULL,
  wait_id         INTEGER NOT NULL,
  state           TEXT NOT NULL DEFAULT 'Q',
  due_at          TEXT NOT NULL,
  kind            TEXT NOT NULL,
  launches        INTEGER NOT NULL DEFAULT 0,
  tries           INTEGER NOT NULL DEFAULT 0,
  answered_by     INTEGER NOT NULL DEFAULT 0,
  closed          INTEGER NOT NULL DEFAULT 0,
  stopped         INTEGER NOT NULL DEFAULT 0,
  process_id      TEXT NOT NULL,
  subprocess_id   TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  spec            BLOB NOT NULL,
  PRIMARY KEY (process_key, wait_id)
);
CREATE INDEX bose_command_due ON bose_command (state, due_at);

-- Processes that wait for the end of another.
CREATE TABLE bose_watch (
  process_key INTEGER NOT NULL,
  wait_id     INTEGER NOT NULL,
  target_key  INTEGER NOT NULL,
  PRIMARY KEY (process_key, wait_id)
) WITHOUT ROWID;
CREATE INDEX bose_watch_target ON bose_watch (target_key);

-- Questions for people. state: open, answered or withdrawn.
CREATE TABLE bose_task (
  task_key      INTEGER PRIMARY KEY AUTOINCREMENT,
  task_id       TEXT NOT NULL,
  state         TEXT NOT NULL DEFAULT 'open',
  process_key   INTEGER NOT NULL,
  wait_id       INTEGER NOT NULL,
  process_id    TEXT NOT NULL,
  subprocess_id TEXT NOT NULL,
  assignee      TEXT NOT NULL,
  created_at    TEXT NOT NULL,
  until_at      TEXT,
  closed_at     TEXT,
  answered_by   TEXT,
  title         TEXT NOT NULL,
  form          TEXT NOT NULL,
  answer        TEXT
);
CREATE INDEX bose_task_id ON bose_task (task_id);
CREATE INDEX bose_task_process ON bose_task (process_key, wait_id);
CREATE INDEX bose_task_state ON bose_task (state);
CREATE INDEX bose_task_inbox ON bose_task (state, assignee);

-- Recurring starts. Every time up to settled_at has been started or skipped; revision counts the row's changes.
CREATE TABLE bose_schedule (
  schedule_key     INTEGER PRIMARY KEY AUTOINCREMENT,
  revision         INTEGER NOT NULL DEFAULT 0,
  name             TEXT NOT NULL,
  script           TEXT NOT NULL,
  rule             TEXT NOT NULL,
  calendar         TEXT NOT NULL,
  missed           TEXT NOT NULL,
  overlap          TEXT NOT NULL,
  paused           INTEGER NOT NULL DEFAULT 0,
  created_at       TEXT NOT NULL,
  settled_at       TEXT NOT NULL,
  next_at          TEXT,
  last_at          TEXT,
  last_process_key INTEGER NOT NULL DEFAULT 0,
  skipped          INTEGER NOT NULL DEFAULT 0,
  error            TEXT,
  data             TEXT
);
CREATE UNIQUE INDEX bose_schedule_name ON bose_schedule (name);
CREATE INDEX bose_schedule_next ON bose_schedule (paused, next_at);

-- Who may use the console and the API. Only a token's hash is stored.
CREATE TABLE bose_token (
  name       TEXT NOT NULL,
  role       TEXT NOT NULL,
  hash       TEXT NOT NULL,
  created_at TEXT NOT NULL,
  PRIMARY KEY (name)
) WITHOUT ROWID;
CREATE UNIQUE INDEX bose_token_hash ON bose_token (hash);

-- Dispatchers. The claims of one whose lease has run out may be taken.
CREATE TABLE bose_dispatcher (
  dispatcher_key INTEGER PRIMARY KEY AUTOINCREMENT,
  host           TEXT NOT NULL,
  pid            INTEGER NOT NULL,
  started_at     TEXT NOT NULL,
  lease_until    TEXT NOT NULL
);

-- Facts about the store itself.
CREATE TABLE bose_meta (
  name  TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (name)
) WITHOUT ROWID;

-- snapshots says where the snapshot files are, if there are any.
INSERT INTO bose_meta (name, value) VALUES ('snapshots', '');

-- store_id tells the programs on one host that they share a store.
INSERT INTO bose_meta (name, value) VALUES ('store_id', lower(hex(randomblob(16))));
