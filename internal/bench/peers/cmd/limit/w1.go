package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"time"

	"peers/internal/bench"
)

// fullBatch is the most starts, and the most turns, that BOSE puts in one commit.
const fullBatch = 512

// A session runs prepared statements on one connection.
type session struct {
	db       *sql.DB
	prepared map[string]*sql.Stmt
}

// run runs a statement, and counts the rows that it gives after reading each.
func (s session) run(statement string, args ...any) (count int) {
	if s.prepared[statement] == nil {
		s.prepared[statement] = bench.Must(s.db.Prepare(statement))
	}
	rows := bench.Must(s.prepared[statement].Query(args...))
	defer rows.Close()
	cells := make([]any, len(bench.Must(rows.Columns())))
	for i := range cells {
		cells[i] = new(any)
	}
	for ; rows.Next(); count++ {
		bench.Check(rows.Scan(cells...))
	}
	bench.Check(rows.Err())
	return count
}

// measureW1 runs the statements that BOSE runs for W1, on BOSE's own tables, in full batches and with no engine.
func measureW1(d database, program string, n int) {
	if !bench.Wanted("W1") {
		return
	}
	home := bench.Must(os.MkdirTemp("", "limit"))
	defer os.RemoveAll(home)
	create := exec.Command(program, "ps", "--db", d.url)
	if d.store == "mysql" {
		create = exec.Command(program, "init", "--db", d.url)
	}
	create.Env, create.Stderr = append(os.Environ(), "BOSE_HOME="+home), os.Stderr
	bench.Check(create.Run())

	s, in := session{d.DB, map[string]*sql.Stmt{}}, " IN ("+list("?", fullBatch)+")"
	values := func(width int) string { return " VALUES " + list("("+list("?", width)+")", fullBatch) }
	n = (n + fullBatch - 1) / fullBatch * fullBatch
	log, done := bytes.Repeat([]byte("l"), 40), 0
	start := time.Now()
	for first := 1; first <= n; first += fullBatch {
		now := time.Now().UTC().Format("2006-01-02 15:04:05.000000")
		var ids, keys, processes, facts, events, ends, logs []any
		for key := first; key < first+fullBatch; key++ {
			id := fmt.Sprint("bench-trivial-", key)
			ids, keys = append(ids, id), append(keys, key)
			processes = append(processes, key, id, "bench_trivial.spl", 1, now, now, 1)
			facts = append(facts, key, "D", "", fmt.Sprint(key))
			events = append(events, key, "R", now, key, "start", id, "bench_trivial.spl", "main", fmt.Sprint(key))
			ends = append(ends, key, id, "bench_trivial.spl", 1, "done", 1, 0, now, fmt.Sprint(key+1))
			logs = append(logs, key, 1, 0, log)
		}
		bench.Must(d.Exec("BEGIN")) // the starts are queued, and claimed
		s.run("SELECT process_key, process_id, script, version, status FROM bose_process WHERE process_id"+in, ids...)
		s.run("INSERT INTO bose_process (process_key, process_id, script, version, created_at, updated_at, owner)"+values(7), processes...)
		s.run("INSERT INTO bose_fact (process_key, kind, name, value)"+values(4), facts...)
		s.run("INSERT INTO bose_event (event_id, ACTIVATE_FG, due_at, process_key, kind, process_id, script, subprocess_id, data)"+values(9), events...)
		if d.store == "mysql" { // it does not tell the keys of new rows, so they are read back
			s.run("SELECT process_key, process_id, script, version, status FROM bose_process WHERE process_id"+in, ids...)
			s.run("SELECT process_key, grant_key, lock_id FROM bose_grant WHERE process_key"+in+" ORDER BY grant_key", keys...)
			s.run("SELECT event_id, process_key, kind, subprocess_id, name, due_at, lock_id, slots, grant_key, wait_id, version, token, mark, deaths, code, data"+
				" FROM bose_event"+d.byProcess+" WHERE ACTIVATE_FG = 'R' AND process_key"+in+" ORDER BY due_at, event_id", keys...)
		}
		bench.Must(d.Exec("COMMIT"))

		bench.Must(d.Exec("BEGIN")) // their turns are committed
		s.run("SELECT process_key, turn, watched, paused FROM bose_process WHERE owner = 1 AND process_key"+in+d.forUpdate, keys...)
		s.run("INSERT INTO bose_process (process_key, process_id, script, version, status, turn, owner, updated_at, result)"+values(9)+
			d.upsert("process_key", "version", "status", "turn", "owner", "updated_at", "result"), ends...)
		s.run("INSERT INTO bose_log (process_key, turn, part, entries)"+values(4), logs...)
		s.run("DELETE FROM bose_event WHERE event_id"+in, keys...)
		s.run("SELECT event_id FROM bose_event"+d.byProcess+" WHERE process_key"+in, keys...)
		bench.Must(d.Exec("COMMIT"))

		done += s.run("SELECT process_id, script, status, result, ERROR_DUMP FROM bose_process WHERE process_id"+in, ids...)
	}
	rate := float64(n) / time.Since(start).Seconds()
	bench.Verify("results read", done, n)
	bench.Verify("ended processes", d.count("bose_process WHERE status = 'done'"), n)
	bench.Verify("queue rows", d.count("bose_event"), 0)
	bench.Report("limit", d.store, "W1-limit", n, rate, "workflows/s")
}
