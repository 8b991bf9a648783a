package store

import "github.com/bose-workflow/bose/internal/schedule"

// rewriteRows makes the changes of a migration that SQL cannot express. It runs after
// the migration's statements, in the transaction that records the new version.
func (q *query) rewriteRows(version int) {
	if version == 2 {
		q.rewriteCronLines()
	}
}

// rewriteCronLines keeps the times of the schedules whose lines format 2 reads differently.
func (q *query) rewriteCronLines() {
	rewritten := map[int64]string{}
	for r := range q.rows("SELECT schedule_key, rule FROM bose_schedule") {
		var key int64
		var rule string
		r.scan(&key, &rule)
		if same := schedule.FromFormat1(rule); same != rule {
			rewritten[key] = same
		}
	}
	for key, rule := range rewritten {
		q.exec("UPDATE bose_schedule SET rule = ?, revision = revision + 1 WHERE schedule_key = ?", rule, key)
	}
}
