package store

import (
	"context"
	"os"
	"time"

	"github.com/bose-workflow/bose/internal/config"
)

// A test's SQLite store has its time beside it. So every program that opens the
// store follows that clock, also a connector that a command has called. The time is
// the target of a link, which can be replaced at once without waiting for the disk.

func clockFile(db config.DB) string { return db.Path + ".virtual-clock" }

// SetVirtualClock sets the clock of due times for all who open an SQLite store
// from now on, and for those who opened it after the first call.
func SetVirtualClock(db config.DB, now time.Time) error {
	draft := clockFile(db) + ".new"
	if err := os.Symlink(now.UTC().Format(time.RFC3339Nano), draft); err != nil {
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
		text, err := os.Readlink(clockFile(db))
		if err != nil {
			return time.Time{}, err
		}
		return time.Parse(time.RFC3339Nano, text)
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

// An Outlook is the work that a store holds at one moment.
type Outlook struct {
	Due     bool // a trigger or a command waits for a dispatcher
	Running int  // commands that were launched and have not ended
	// Next is the first later time at which a trigger, another try of a command
	// or a schedule falls due. It is zero if there is none.
	Next time.Time
}

// Outlook tells the keeper of a virtual clock when it may move on, and how far.
func (s *Store) Outlook(ctx context.Context) (o Outlook, err error) {
	err = s.read(ctx, func(q *query) {
		const triggers, commands = " FROM bose_event WHERE ACTIVATE_FG = 'R' AND due_at", " FROM bose_command WHERE state = 'Q' AND due_at"
		now := q.now()
		// One statement sees one moment, so no command's answer slips by as it ends.
		q.first("SELECT "+q.existsNew()+" OR EXISTS (SELECT 1"+triggers+" <= ?) OR EXISTS (SELECT 1"+commands+" <= ?),"+
			" (SELECT COUNT(*) FROM bose_command WHERE state = 'R'),"+
			" (SELECT MIN(due_at) FROM (SELECT MIN(due_at) AS due_at"+triggers+" > ? UNION ALL SELECT MIN(due_at)"+commands+" > ?"+
			" UNION ALL SELECT MIN(next_at) FROM bose_schedule WHERE paused = 0 AND next_at > ?) firsts)",
			now, now, now, now, now).scan(&o.Due, &o.Running, &o.Next)
	})
	return o, err
}
