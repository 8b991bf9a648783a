package scriptsql

import (
	"fmt"
	"slices"
	"strings"
)

// queueTable is the one table of BOSE's that takes an INSERT from outside, into publicColumns.
const queueTable = "bose_event"

var publicColumns = []string{"kind", "process_id", "script", "subprocess_id", "lock_id", "code", "data", "due_at"}

// OwnTables are the names of BOSE's tables, in lower case.
type OwnTables []string

func (own OwnTables) has(table string) bool { return slices.Contains(own, strings.ToLower(table)) }

func ownTableError(table string) error {
	return fmt.Errorf("%s is one of BOSE's own tables, which take no write but INSERT INTO %s with columns from (%s)",
		table, queueTable, strings.Join(publicColumns, ", "))
}

// checkWrite refuses any write to BOSE's tables but the public INSERT.
func (own OwnTables) checkWrite(w write) error {
	if !own.has(w.table.local) {
		return nil
	}
	private := func(column string) bool { return !slices.Contains(publicColumns, strings.ToLower(column)) }
	if strings.EqualFold(w.table.local, queueTable) && w.isPlainInsert() && len(w.columns) > 0 && !slices.ContainsFunc(w.columns, private) {
		return nil
	}
	return ownTableError(w.table.local)
}

// checkLocks refuses a locking read of BOSE's tables, which would hold up other flows.
func (own OwnTables) checkLocks(c code) error {
	if !c.locksRows() {
		return nil
	}
	for i, t := range c {
		if own.has(t.text) && !c.is(i-1, "INTO") {
			return fmt.Errorf("it would lock rows of %s, one of BOSE's own tables: read them without a lock", t.text)
		}
	}
	return nil
}
