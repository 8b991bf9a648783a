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
