package store

import (
	"regexp"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/schedule"
)

// rewriteRows makes the changes of a migration that SQL cannot express. It runs after
// the migration's statements, in the transaction that records the new version.
func (q migrator) rewriteRows(version int) {
	if version == 2 {
		q.rewriteCronLines()
		q.groupIncidents()
		q.tieRunsToSchedules()
	}
}

// rewriteCronLines keeps the times of the schedules whose lines format 2 reads differently.
func (q migrator) rewriteCronLines() {
	rewritten := map[int64]string{}
	for r := range q.Rows("SELECT schedule_key, rule FROM bose_schedule") {
		var key int64
		var rule string
		r.Scan(&key, &rule)
		same := schedule.FromFormat1(rule)
		if same != rule {
			rewritten[key] = same
		}
	}
	for key, rule := range rewritten {
		q.Exec("UPDATE bose_schedule SET rule = ?, revision = revision + 1 WHERE schedule_key = ?", rule, key)
	}
}

// groupIncidents gives the incidents of format 1 their groups.
func (q migrator) groupIncidents() {
	groups := map[string][]int64{}
	for r := range q.Rows("SELECT event_id, cause FROM bose_event WHERE ACTIVATE_FG = 'E' AND incident = 1") {
		var id int64
		var cause string
		r.Scan(&id, &cause)
		group := model.GroupOfCause(cause)
		groups[group] = append(groups[group], id)
	}
	for group, ids := range groups {
		q.Exec("UPDATE bose_event SET cause_group = ? WHERE event_id IN (?)", group, Ints(ids))
	}
}

// tieRunsToSchedules finds the processes that the schedules of format 1 have started, which only their ids tell.
func (q migrator) tieRunsToSchedules() {
	ending := regexp.MustCompile(`^(\d{8}T\d{6}Z|[0-9A-Z]{26})$`)
	var rows []any
	for _, name := range Column[string](q.Query, "SELECT name FROM bose_schedule") {
		for r := range q.Rows("SELECT process_key, process_id FROM bose_process WHERE process_id > ? AND process_id < ?", name+"-", name+".") {
			var key int64
			var id string
			r.Scan(&key, &id)
			if ending.MatchString(strings.TrimPrefix(id, name+"-")) {
				rows = append(rows, key, "S", "", name)
			}
		}
	}
	q.InsertRows("INSERT INTO bose_fact (process_key, kind, name, term)", 4, rows, "")
}
