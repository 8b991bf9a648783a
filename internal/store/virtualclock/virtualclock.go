// Package virtualclock keeps the time of a test's store in a link beside it, which can be replaced without waiting for the disk.
//
// Such a store says in its own bose_meta that it is one, and only then is the link read. So every
// program that opens it follows that clock, also a connector that a command has called.
package virtualclock

import (
	"os"
	"time"

	"github.com/bose-workflow/bose/internal/config"
)

func clockFile(db config.DB) string { return db.Path + ".virtual-clock" }

// Set sets the clock of due times for all who open a store that store.CreateForTest made.
func Set(db config.DB, now time.Time) error {
	draft := clockFile(db) + ".new"
	if err := os.Symlink(now.UTC().Format(time.RFC3339Nano), draft); err != nil {
		return err
	}
	return os.Rename(draft, clockFile(db))
}

// Of gives the store's own clock, or nil if it follows the real one.
func Of(db config.DB) func() time.Time {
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
