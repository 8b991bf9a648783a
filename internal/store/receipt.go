package store

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrInDoubt is wrapped by the error of a commit whose reply was lost, when the
// database could not be asked afterwards.
var ErrInDoubt = errors.New("the reply to the commit was lost, so it cannot be told whether it landed")

func doubtful(inDoubt bool, err error) error {
	if inDoubt && err != nil {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return err
}

// A writer runs one transaction at a time, and numbers them in its row of bose_receipt.
type writer struct {
	name   string
	serial int64
	stuck  bool // the server may still be running its last transaction, which has its row locked
}

func (t *Tx) insertReceipt(w *writer, serial int64, orUpdate ...string) {
	t.Exec("INSERT INTO bose_receipt (writer, serial, written_at) VALUES (?, ?, "+t.Store.Dialect.Clock+")"+t.OrUpdate("writer", orUpdate...), w.name, serial)
}

// ForgetWriters removes the receipts of writers that have been idle since before a time.
func (t *Tx) ForgetWriters(before time.Time) {
	if t.Store.Dialect.OneWriter {
		return
	}
	// A DELETE that scans would wait for the receipt of every transaction under way.
	for _, writer := range Column[string](t.Query, "SELECT writer FROM bose_receipt WHERE written_at < ?", before) {
		t.Exec("DELETE FROM bose_receipt WHERE writer = ? AND written_at < ?", writer, before)
	}
}

// sign puts the transaction's number in the writer's row.
func (w *writer) sign(t *Tx) {
	t.insertReceipt(w, w.serial, "serial", "written_at")
}

// settle finds out whether a commit whose reply was lost has landed, and if not
// makes sure that it never will. It commits a write to the writer's row: one
// server makes that wait for the commit in doubt, and a cluster lets only one of the two through.
func (w *writer) settle(t *Tx) (landed bool) {
	var serial int64
	t.Exec(t.Store.pools.Begin)
	t.insertReceipt(w, 0, "written_at")
	t.First("SELECT serial FROM bose_receipt WHERE writer = ? FOR UPDATE", w.name).Scan(&serial)
	landed = t.Err == nil && serial == w.serial
	if !landed {
		t.Exec("COMMIT")
	}
	if landed || t.Err != nil {
		t.rollback()
	}
	return landed
}

// writers are those that have no transaction under way.
type writers struct {
	mu   sync.Mutex
	free []*writer
}

func (ws *writers) take() *writer {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.free) == 0 {
		return nil
	}
	w := ws.free[len(ws.free)-1]
	ws.free = ws.free[:len(ws.free)-1]
	w.serial++
	return w
}

func (ws *writers) give(w *writer) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if !w.stuck {
		ws.free = append(ws.free, w)
	}
}
