package sql

import (
	"slices"
	"strings"
)

// A Home says on which shard the rows of a table live.
type Home int

// The homes.
const (
	OnMain       Home = iota // all on the main shard
	ByColumn                 // each with the text in one of its columns
	ByProcessKey             // each with the process that its process_key names
	OnEach                   // each shard has rows of its own, which a new shard starts without
)

// AddedColumn is the column by which Vitess places the rows that are OnMain or ByProcessKey. Only Vitess has it.
const AddedColumn = "home"

// homeColumns has the tables that are placed by another column than process_id.
var homeColumns = map[string]string{
	"bose_call_queue": "name",
	"bose_schedule":   "name",
	"bose_receipt":    "writer",

	"bose_letter":        "sender",
	"bose_arrival":       "target",
	"bose_lock_ticket":   "lock_id",
	"bose_watcher":       "target_id",
	"bose_key_home":      "trigger_key",
	"bose_task_home":     "task_id",
	"bose_delivery":      "delivery_id",
	"bose_kept_delivery": "subject",
}

var onEach = []string{"bose_dispatcher", "bose_lock", "bose_shard", "bose_script_copy", "bose_meta_copy"}

// Home says where the table's rows live, and gives the column that Vitess places them by.
func (t Table) Home() (Home, string) {
	columns := strings.Split(t.Columns, ", ")
	switch {
	case slices.Contains(onEach, t.Name):
		return OnEach, ""
	case homeColumns[t.Name] != "":
		return ByColumn, homeColumns[t.Name]
	case slices.Contains(columns, "process_id"):
		return ByColumn, "process_id"
	case slices.Contains(columns, "process_key"):
		return ByProcessKey, AddedColumn
	}
	return OnMain, AddedColumn
}
