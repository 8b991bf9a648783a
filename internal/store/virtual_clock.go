package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/bose-workflow/bose/internal/config"
)

// The store of a test says in its own bose_meta that it is one, and only then is its time read
// from beside it. So every program that opens it follows that clock, also a connector that a command
// has called. The time is the target of a link, which can be replaced without waiting for the disk.

func clockFile(db config.DB) string { return db.Path + ".virtual-clock" }

// SetVirtualClock sets the clock of due times for all who open a store that CreateForTest made.
func SetVirtualClock(db config.DB, now time.Time) error {
	draft := clockFile(db) + ".new"
	if err := os.Symlink(now.UTC().Format(time.RFC3339Nano), draft); err != nil {
		return err
	}
	return os.Rename(draft, clockFile(db))
}

// virtualClock gives the store's own clock, or nil if it follows the real one.
func virtualClock(db config.DB) func() time.Time {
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
		now, err := read()
		if err == nil {
			return now
		}
		return first // the test is over, and its folder is gone
	}
}

// CreateForTest makes a new SQLite store that follows the virtual clock. It is thrown away
// afterwards, so while it is open this program's commits to it do not wait for the disk.
func CreateForTest(ctx context.Context, cfg *config.Config, now func() time.Time) (*Store, error) {
	_, err := os.Lstat(cfg.DB.Path)
	if cfg.DB.Driver != config.SQLite || !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot use %s for a test: it needs an SQLite file that does not exist yet", cfg.DB)
	}
	s, err := open(ctx, cfg, Options{Now: now}, true, true)
	if err != nil {
		return nil, err
	}
	err = s.Write(ctx, func(t *Tx) {
		t.Exec("INSERT INTO bose_meta (name, value) VALUES ('test', '')")
		// An application's INSERT without a due_at gets the real time, which is decades from the
		// virtual one. 'now' stands still within a statement, so only that default equals it.
		t.Exec("CREATE TRIGGER bose_event_virtual AFTER INSERT ON bose_event" +
			" WHEN NEW.ACTIVATE_FG = 'N' AND NEW.due_at = strftime('%Y-%m-%d %H:%M:%f', 'now')" +
			" BEGIN UPDATE bose_event SET due_at = NULL WHERE event_id = NEW.event_id; END")
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
