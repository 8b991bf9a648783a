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
