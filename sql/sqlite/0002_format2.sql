-- When a schedule's rule was last changed. Its intervals count from then, or else from created_at.
ALTER TABLE bose_schedule ADD COLUMN rule_changed_at TEXT;
