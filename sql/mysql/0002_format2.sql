-- When a schedule's rule was last changed. Its intervals count from then, or else from created_at.
ALTER TABLE bose_schedule ADD COLUMN rule_changed_at DATETIME(6);

-- 1 for a version that only bose run has registered. It never displaces one that was compiled.
ALTER TABLE bose_script ADD COLUMN draft INT NOT NULL DEFAULT 0;

-- The keys of the processes whose turns wait for memory in this dispatcher, as a JSON array.
ALTER TABLE bose_dispatcher ADD COLUMN memory_waits LONGTEXT;

-- Why the last try of a command failed, while it has more to make.
ALTER TABLE bose_command ADD COLUMN last_error TEXT;

-- When an application inserted the row. A due_at before that does not overtake the rows that came earlier.
ALTER TABLE bose_event ADD COLUMN inserted_at DATETIME(6);
ALTER TABLE bose_event ALTER COLUMN inserted_at SET DEFAULT (UTC_TIMESTAMP(6));
