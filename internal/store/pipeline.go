package store

import (
	"database/sql"
	"errors"
	"slices"

	"github.com/bose-workflow/bose/internal/store/dialect"
)

// Most of a small transaction's time on a server is its round trips. So its statements wait
// until somebody needs an answer, and then go together. The server stops at the first that fails.

// pipelineBytes is about the most that goes in one round trip. A larger statement goes alone.
const pipelineBytes = 64 << 10

// A pipeline is the statements that a query has yet to send.
type pipeline struct {
	// join makes one call of several statements. If it is nil, each is sent at once.
	join       func([]dialect.Statement) dialect.Statement
	statements []dialect.Statement
	readers    []func(Row) bool // one for each SELECT among them
	size       int
	sent       bool // whether any has gone
}

// Later runs a SELECT by the next [Query.Flush], and gives its rows to read until that says false.
// So several can share a round trip. Read may run no statement. If it is nil, this is Exec.
func (q *Query) Later(read func(Row) bool, statement string, args ...any) {
	if !q.hold(read, statement, args) {
		return
	}
	if p := &q.pipeline; p.join == nil || p.size > pipelineBytes {
		q.send()
	}
}

// Flush runs the SELECTs that wait. It also asks for the time, which most transactions need next.
func (q *Query) Flush() {
	if len(q.pipeline.readers) == 0 {
		return
	}
	if q.clock.hasNew == nil && !q.Store.options.Copying { // a copy renames the table that it reads
		q.Clock().ask()
	}
	q.send()
}

// run sends a statement with those that wait, and gives its result, or nil.
func (q *Query) run(statement string, args []any) sql.Result {
	q.Flush()
	if !q.hold(nil, statement, args) {
		return nil
	}
	return q.send()
}

// hold adds a statement to the pipeline, unless it is not to run.
func (q *Query) hold(read func(Row) bool, statement string, args []any) bool {
	if q.Err != nil {
		return false
	}
	bound, runs := q.bind(statement, args)
	if !runs {
		return false
	}
	p, size := &q.pipeline, bound.Size()
	if p.size+size > pipelineBytes {
		q.send()
	}
	p.statements, p.size = append(p.statements, bound), p.size+size
	if read != nil {
		p.readers = append(p.readers, read)
	}
	return true
}

// send empties the pipeline. If no statement reads, it gives the result of the last.
func (q *Query) send() sql.Result {
	p := &q.pipeline
	statements, readers := p.statements, p.readers
	p.statements, p.readers, p.size = p.statements[:0], nil, 0
	if len(statements) == 0 || q.Err != nil {
		return nil
	}
	call := statements[0]
	if len(statements) > 1 {
		call = p.join(slices.Clone(statements))
	}
	p.sent = true
	if len(readers) > 0 {
		q.read(call, readers)
		return nil
	}
	result, err := q.Conn.ExecContext(q.ctx, call.Text, call.Args...)
	q.Fail(err)
	return result
}

// read gives each result of a call to its reader.
func (q *Query) read(call dialect.Statement, readers []func(Row) bool) {
	rows, err := q.Conn.QueryContext(q.ctx, call.Text, call.Args...)
	if err != nil {
		q.Fail(err)
		return
	}
	defer func() { q.Fail(rows.Close()) }()
	for i, read := range readers {
		if i > 0 && !rows.NextResultSet() {
			q.Fail(rows.Err())
			q.Fail(errResultMissing)
		}
		for q.Err == nil && rows.Next() && read(Row{q, rows}) {
		}
		q.Fail(rows.Err())
	}
}

var errResultMissing = errors.New("the server gave fewer results than it was sent statements")
