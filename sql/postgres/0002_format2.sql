-- When a schedule's rule was last changed. Its intervals count from then, or else from created_at.
ALTER TABLE bose_schedule ADD COLUMN rule_changed_at TIMESTAMPTZ;

-- 1 for a version that only bose run has registered. It never displaces one that was compiled.
ALTER TABLE bose_script ADD COLUMN draft BIGINT NOT NULL DEFAULT 0;

-- The keys of the processes whose turns wait for memory in this dispatcher, as a JSON array.
ALTER TABLE bose_dispatcher ADD COLUMN memory_waits TEXT;

-- Why the last try of a command failed, while it has more to make.
ALTER TABLE bose_command ADD COLUMN last_error TEXT;

-- When an application inserted the row. A due_at before that does not overtake the rows that came earlier.
ALTER TABLE bose_event ADD COLUMN inserted_at TIMESTAMPTZ;
ALTER TABLE bose_event ALTER COLUMN inserted_at SET DEFAULT statement_timestamp();

-- 1 while an operator has paused the process. Its triggers are then held in the state H, and so are its commands.
ALTER TABLE bose_process ADD COLUMN paused BIGINT NOT NULL DEFAULT 0;

-- The version that the process was on when the trigger failed. The lines in cause and dump are those of that version.
ALTER TABLE bose_event ADD COLUMN failed_version BIGINT;
UPDATE bose_event SET failed_version = (SELECT version FROM bose_process p WHERE p.process_key = bose_event.process_key) WHERE ACTIVATE_FG = 'E';

-- A command's place in a call queue. Once it is due, it waits there in the state W, or in the state J if it is a job for a worker.
ALTER TABLE bose_command ADD COLUMN queue TEXT COLLATE "C";
ALTER TABLE bose_command ADD COLUMN queue_key TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE bose_command ADD COLUMN priority BIGINT NOT NULL DEFAULT 0;
CREATE INDEX bose_command_queue ON bose_command (state, queue, priority, queue_key, due_at, process_key, wait_id) WHERE queue IS NOT NULL;

-- A job's last try, as JSON: its lease, its deadline, and what its worker has said.
ALTER TABLE bose_command ADD COLUMN job_try TEXT;

-- The call queues that were set (is_set) or used. A limit of 0 is none, and rate_per is in microseconds. A Retry-After sets opens_at.
-- ledger is JSON: when the recent tries began, and whose turn it is. revision counts the row's changes.
CREATE TABLE bose_call_queue (
  name        TEXT COLLATE "C" NOT NULL,
  revision    BIGINT NOT NULL DEFAULT 0,
  is_set      BIGINT NOT NULL DEFAULT 0,
  paused      BIGINT NOT NULL DEFAULT 0,
  concurrency BIGINT NOT NULL DEFAULT 0,
  per_key     BIGINT NOT NULL DEFAULT 0,
  rate        BIGINT NOT NULL DEFAULT 0,
  rate_per    BIGINT NOT NULL DEFAULT 0,
  opens_at    TIMESTAMPTZ,
  ledger      TEXT,
  PRIMARY KEY (name)
);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_call_queue
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- The patterns of the scripts that a token is limited to, each between two line ends, and when it expires. NULL is no limit.
ALTER TABLE bose_token ADD COLUMN scripts TEXT;
ALTER TABLE bose_token ADD COLUMN expires_at TIMESTAMPTZ;

-- People. account is a hash of who they are to the OpenID provider, and claimed_roles are those of their last sign-in.
-- The deputy acts for them from away_from until away_until, either of which may be NULL.
CREATE TABLE bose_user (
  name          TEXT COLLATE "C" NOT NULL,
  mail          TEXT,
  language      TEXT,
  account       TEXT COLLATE "C",
  claimed_roles TEXT,
  deputy        TEXT COLLATE "C",
  away_from     TIMESTAMPTZ,
  away_until    TIMESTAMPTZ,
  created_at    TIMESTAMPTZ NOT NULL,
  signed_in_at  TIMESTAMPTZ,
  PRIMARY KEY (name)
);
CREATE UNIQUE INDEX bose_user_account ON bose_user (account);
CREATE INDEX bose_user_deputy ON bose_user (deputy);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_user
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- Groups of people, each of whom has the role for the scripts.
CREATE TABLE bose_group (
  name       TEXT COLLATE "C" NOT NULL,
  role       TEXT NOT NULL,
  scripts    TEXT,
  mail       TEXT,
  language   TEXT,
  created_at TIMESTAMPTZ NOT NULL,
  PRIMARY KEY (name)
);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_group
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- Who is in which group. claimed is 1 where the provider said so at the last sign-in; such a group need not be in bose_group.
CREATE TABLE bose_member (
  user_name  TEXT COLLATE "C" NOT NULL,
  group_name TEXT COLLATE "C" NOT NULL,
  claimed    BIGINT NOT NULL,
  PRIMARY KEY (user_name, group_name, claimed)
);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_member
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- Sign-ins through the provider. Only the hash of a browser's secret is stored.
CREATE TABLE bose_session (
  hash       TEXT COLLATE "C" NOT NULL,
  user_name  TEXT COLLATE "C" NOT NULL,
  expires_at TIMESTAMPTZ NOT NULL,
  PRIMARY KEY (hash)
);
CREATE INDEX bose_session_user ON bose_session (user_name);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_session
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- The group whose members may claim or answer a task, those who may not answer it, and those who had it before.
ALTER TABLE bose_task ADD COLUMN group_name TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE bose_task ADD COLUMN not_by TEXT;
ALTER TABLE bose_task ADD COLUMN former TEXT;

-- An inbox is in the order of due_at, which is until_at or else the last time there is, and then of priority.
ALTER TABLE bose_task ADD COLUMN priority BIGINT NOT NULL DEFAULT 0;
ALTER TABLE bose_task ADD COLUMN due_at TIMESTAMPTZ NOT NULL DEFAULT '9999-12-31 23:59:59.999999+00';
UPDATE bose_task SET due_at = until_at WHERE until_at IS NOT NULL;
CREATE INDEX bose_task_due ON bose_task (state, due_at, priority DESC, task_key);
CREATE INDEX bose_task_inbox_due ON bose_task (state, assignee, group_name, due_at, priority DESC, task_key);

-- Whose deputy answered the task.
ALTER TABLE bose_task ADD COLUMN answered_for TEXT COLLATE "C";
CREATE INDEX bose_task_answered_by ON bose_task (answered_by, closed_at) WHERE answered_by IS NOT NULL;
CREATE INDEX bose_task_answered_for ON bose_task (answered_for, closed_at) WHERE answered_for IS NOT NULL;

-- The id of the process whose flow_start_process started this one.
ALTER TABLE bose_process ADD COLUMN parent_id TEXT COLLATE "C";

-- The processes that each has started. tied is 1 while a cancel of the parent is to cancel the child too.
CREATE TABLE bose_child (
  process_key BIGINT NOT NULL,
  child_id    TEXT COLLATE "C" NOT NULL,
  tied        BIGINT NOT NULL,
  started_at  TIMESTAMPTZ NOT NULL,
  PRIMARY KEY (process_key, child_id)
);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_child
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- Webhooks. secret is the name of a secret, never its value.
CREATE TABLE bose_webhook (
  name       TEXT COLLATE "C" NOT NULL,
  scheme     TEXT COLLATE "C" NOT NULL,
  secret     TEXT NOT NULL,
  script     TEXT COLLATE "C" NOT NULL,
  message    TEXT COLLATE "C" NOT NULL,
  id_path    TEXT NOT NULL,
  created_at TIMESTAMPTZ NOT NULL,
  PRIMARY KEY (name)
);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_webhook
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- The deliveries that webhooks have taken, by which a repeat is known.
CREATE TABLE bose_delivery (
  delivery_id TEXT COLLATE "C" NOT NULL,
  webhook     TEXT COLLATE "C" NOT NULL,
  received_at TIMESTAMPTZ NOT NULL,
  PRIMARY KEY (delivery_id)
);
CREATE INDEX bose_delivery_age ON bose_delivery (webhook, received_at);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_delivery
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- The deliveries that no process took. subject is the id of the process that each named, or ''.
CREATE TABLE bose_kept_delivery (
  delivery_id TEXT COLLATE "C" NOT NULL,
  webhook     TEXT COLLATE "C" NOT NULL,
  subject     TEXT COLLATE "C" NOT NULL,
  sender_id   TEXT COLLATE "C" NOT NULL,
  received_at TIMESTAMPTZ NOT NULL,
  cause       TEXT NOT NULL,
  body        TEXT,
  PRIMARY KEY (delivery_id)
);
CREATE INDEX bose_kept_delivery_age ON bose_kept_delivery (received_at, delivery_id);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_kept_delivery
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- A row names another process by its id, since only that tells on which shard the process lives.
ALTER TABLE bose_watch ADD COLUMN target_id TEXT COLLATE "C";
UPDATE bose_watch SET target_id = (SELECT process_id FROM bose_process p WHERE p.process_key = bose_watch.target_key);
CREATE INDEX bose_watch_target_id ON bose_watch (target_id);
DROP INDEX bose_watch_target;
ALTER TABLE bose_watch DROP COLUMN target_key;
ALTER TABLE bose_schedule ADD COLUMN last_process_id TEXT COLLATE "C";
UPDATE bose_schedule SET last_process_id = (SELECT process_id FROM bose_process p WHERE p.process_key = bose_schedule.last_process_key);
ALTER TABLE bose_schedule DROP COLUMN last_process_key;

-- The parts of a large snapshot. The process's row then has only a checksum of part 0 in snapshot.
CREATE TABLE bose_part (
  process_key BIGINT NOT NULL,
  part        BIGINT NOT NULL,
  records     BYTEA NOT NULL,
  PRIMARY KEY (process_key, part)
);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_part
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- These find a few among the many triggers of one process: by their wait, or else by their name, and those that have failed by their subprocess.
CREATE INDEX bose_event_wait ON bose_event (process_key, wait_id, name) WHERE wait_id <> 0 OR name IS NOT NULL;
CREATE INDEX bose_event_failed ON bose_event (process_key, subprocess_id) WHERE failed_version IS NOT NULL;

-- What a process is found by. kind: T a tag, D its start's data, M a further term of that data, S the schedule that started it.
-- value is NULL where it is the same as term.
CREATE TABLE bose_fact (
  process_key BIGINT NOT NULL,
  kind        TEXT COLLATE "C" NOT NULL,
  name        TEXT COLLATE "C" NOT NULL,
  term        TEXT COLLATE "C",
  value       TEXT,
  PRIMARY KEY (process_key, kind, name)
);
CREATE INDEX bose_fact_term ON bose_fact (term, process_key) WHERE term IS NOT NULL;
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_fact
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- Each line at which a subprocess waits, as FILE:LINE@VERSION, between two line ends. FILE is empty for the script's own.
ALTER TABLE bose_process ADD COLUMN waits_at TEXT;

-- Until then no poll claims the process, since an operator's edit needs a gap between its turns.
ALTER TABLE bose_process ADD COLUMN gap_until TIMESTAMPTZ;

-- Incidents with one cause at one line have the same group.
ALTER TABLE bose_event ADD COLUMN cause_group TEXT COLLATE "C";

-- This serves the list of the processes that are paused.
CREATE INDEX bose_process_paused ON bose_process (paused) WHERE paused = 1;

-- The audit log. saw and sent are JSON. It refers to no other row, and bose purge leaves it.
CREATE TABLE bose_audit (
  audit_key    BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
  acted_at     TIMESTAMPTZ NOT NULL,
  action       TEXT NOT NULL,
  actor        TEXT,
  on_behalf_of TEXT,
  entered_by   TEXT,
  script       TEXT COLLATE "C",
  subject      TEXT COLLATE "C" NOT NULL,
  saw          TEXT,
  sent         TEXT
);
CREATE INDEX bose_audit_subject ON bose_audit (subject, audit_key);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_audit
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();

-- When the task's people are next owed a mail.
ALTER TABLE bose_task ADD COLUMN tell_at TIMESTAMPTZ;
CREATE INDEX bose_task_tell ON bose_task (state, tell_at) WHERE tell_at IS NOT NULL;

-- When the schedule last skipped a time.
ALTER TABLE bose_schedule ADD COLUMN skipped_at TIMESTAMPTZ;

-- Alerts. rule and state are JSON: what each looks for, and what it has seen. told counts its messages, and revision changes with the row.
CREATE TABLE bose_alert (
  name       TEXT COLLATE "C" NOT NULL,
  revision   TEXT COLLATE "C" NOT NULL,
  told       BIGINT NOT NULL,
  created_at TIMESTAMPTZ NOT NULL,
  rule       TEXT NOT NULL,
  state      TEXT NOT NULL,
  PRIMARY KEY (name)
);
CREATE TRIGGER bose_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON bose_alert
  WHEN (current_setting('bose.script', true) = 'on') EXECUTE FUNCTION bose_guard();
