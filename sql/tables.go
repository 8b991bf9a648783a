package sql

// A Table is one of BOSE's tables as the newest migration leaves it.
type Table struct{ Name, Columns string }

// ServerTables are those that SQLite does without, since it has one writer at a time.
var ServerTables = []Table{
	{"bose_lock", "lock_id, changes"},
	{"bose_receipt", "writer, serial, written_at"},
}

// Tables are those of every store. A store is checked against this list when a dispatcher starts,
// and the store's tests check the list against what the migrations make in each database.
var Tables = []Table{
	{"bose_script", "script, version, hash, created_at, bytecode, sources, draft"},
	{"bose_process", "process_key, process_id, script, version, status, turn, owner, watched, snapshot_size, created_at, updated_at, waiting," +
		" snapshot_file, result, ERROR_DUMP, snapshot, paused, parent_id, waits_at, gap_until"},
	{"bose_event", "event_id, ACTIVATE_FG, due_at, process_key, grant_key, deaths, kind, process_id, script, version, subprocess_id, lock_id," +
		" slots, parked_at, name, wait_id, token, mark, incident, failed_at, cause, dump, code, data, inserted_at, failed_version, cause_group"},
	{"bose_part", "process_key, part, records"},
	{"bose_log", "process_key, turn, part, entries"},
	{"bose_key", "scope, script, trigger_key, process_key, event_id"},
	{"bose_reply", "process_key, event_id, error, result"},
	{"bose_grant", "grant_key, lock_id, slots, process_key, process_id, subprocess_id, taken_at"},
	{"bose_command", "process_key, wait_id, state, due_at, kind, launches, tries, answered_by, closed, stopped, process_id, subprocess_id," +
		" idempotency_key, spec, last_error, queue, queue_key, priority, job_try"},
	{"bose_call_queue", "name, revision, is_set, paused, concurrency, per_key, rate, rate_per, opens_at, ledger"},
	{"bose_watch", "process_key, wait_id, target_id"},
	{"bose_task", "task_key, task_id, state, process_key, wait_id, process_id, subprocess_id, assignee, created_at, until_at, closed_at," +
		" answered_by, title, form, answer, group_name, not_by, former, priority, due_at, answered_for, tell_at"},
	{"bose_schedule", "schedule_key, revision, name, script, rule, calendar, missed, overlap, paused, created_at, settled_at, next_at, last_at," +
		" last_process_id, skipped, error, data, rule_changed_at, skipped_at"},
	{"bose_token", "name, role, hash, created_at, scripts, expires_at"},
	{"bose_user", "name, mail, language, account, claimed_roles, deputy, away_from, away_until, created_at, signed_in_at"},
	{"bose_group", "name, role, scripts, mail, language, created_at"},
	{"bose_member", "user_name, group_name, claimed"},
	{"bose_session", "hash, user_name, expires_at"},
	{"bose_fact", "process_key, kind, name, term, value"},
	{"bose_child", "process_key, child_id, tied, started_at"},
	{"bose_webhook", "name, scheme, secret, script, message, id_path, created_at"},
	{"bose_delivery", "delivery_id, webhook, received_at"},
	{"bose_kept_delivery", "delivery_id, webhook, subject, sender_id, received_at, cause, body"},
	{"bose_audit", "audit_key, acted_at, action, actor, on_behalf_of, entered_by, script, subject, saw, sent"},
	{"bose_alert", "name, revision, told, created_at, rule, state"},
	{"bose_dispatcher", "dispatcher_key, host, pid, started_at, lease_until, memory_waits"},
	{"bose_meta", "name, value"},
}
