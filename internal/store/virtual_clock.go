package store

import (
	"context"
	"os"
	"time"

	"github.com/bose-workflow/bose/internal/config"
)

// A test's SQLite store has its time in a file beside it. So every program that
// opens the store follows that clock, also a connector that a command has called.

func clockFile(db config.DB) string { return db.Path + ".virtual-clock" }

// SetVirtualClock sets the clock of due times for all who open an SQLite store
// from now on, and for those who opened it after the first call.
func SetVirtualClock(db config.DB, now time.Time) error {
	draft := clockFile(db) + ".new"
	if err := os.WriteFile(draft, now.UTC().AppendFormat(nil, time.RFC3339Nano), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, clockFile(db))
}

// virtualClock gives the store's own clock, or nil if it follows the real one.
func virtualClock(db config.DB) func() time.Time {
	if db.Driver != config.SQLite {
		return nil
	}
	read := func() (time.Time, error) {
		text, err := os.ReadFile(clockFile(db))
		if err != nil {
			return time.Time{}, err
		}
		return time.Parse(time.RFC3339Nano, string(text))
	}
	first, err := read()
	if err != nil {
		return nil
	}
	return func() time.Time {
		if now, err := read(); err == nil {
			return now
		}
		return first // the test is over, and its folder is gone
	}
}

// DropRealDefault makes an application's INSERT without a due_at fall due by the
// virtual clock. The column's default is the real time, which is decades ahead.
func (s *Store) DropRealDefault(ctx context.Context) error {
	return s.write(ctx, func(t *tx) {
		// 'now' stands still within a statement, so only the default equals it.
		t.exec("CREATE TRIGGER bose_event_virtual AFTER INSERT ON bose_event" +
			" WHEN NEW.ACTIVATE_FG = 'N' AND NEW.due_at = strftime('%Y-%m-%d %H:%M:%f', 'now')" +
			" BEGIN UPDATE bose_event SET due_at = NULL WHERE event_id = NEW.event_id; END")
	})
}

// NextDue gives the first time after now at which a trigger, another try of a
// command or a schedule falls due. It is zero if there is none.
func (s *Store) NextDue(ctx context.Context) (next time.Time, err error) {
	err = s.read(ctx, func(q *query) {
		q.first("SELECT MIN(due_at) FROM ("+
			"SELECT MIN(due_at) AS due_at FROM bose_event WHERE ACTIVATE_FG = 'R' AND due_at > ?"+
			" UNION ALL SELECT MIN(due_at) FROM bose_command WHERE state = 'Q' AND due_at > ?"+
			" UNION ALL SELECT MIN(next_at) FROM bose_schedule WHERE paused = 0 AND next_at > ?) firsts",
			q.now(), q.now(), q.now()).scan(&next)
	})
	return next, err
}

// RunningCommands counts the commands that were launched and have not ended.
func (s *Store) RunningCommands(ctx context.Context) (n int, err error) {
	err = s.read(ctx, func(q *query) { n = q.count("bose_command WHERE state = 'R'") })
	return n, err
}
