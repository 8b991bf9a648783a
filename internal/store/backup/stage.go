package backup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const stagePrefix = ".bose-backup-"

// A stage is the hidden folder in which a backup is made. Its maker holds a lock
// on a file in it, so a stage whose lock is free was left by a backup that was killed.
type stage struct {
	dir  string
	lock *os.File
}

// newStage makes a stage in parent, after removing the abandoned ones there.
func newStage(parent string) (stage, error) {
	entries, _ := os.ReadDir(parent) // a folder may take files without listing them
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), stagePrefix) {
			abandoned, err := lockStage(filepath.Join(parent, entry.Name()))
			if err == nil {
				abandoned.remove()
			}
		}
	}
	for {
		dir, err := os.MkdirTemp(parent, stagePrefix)
		if err != nil {
			return stage{}, err
		}
		s, err := lockStage(dir)
		switch {
		case err == nil:
			return s, nil
		case errors.Is(err, syscall.EWOULDBLOCK), errors.Is(err, fs.ErrNotExist):
			// Another backup took it for abandoned before it was locked.
		default:
			// This file system has no locks, so no other backup can remove the stage either.
			return stage{dir: dir}, nil
		}
	}
}

func lockStage(dir string) (stage, error) {
	path := filepath.Join(dir, "lock")
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return stage{}, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		_, err = os.Stat(path) // the last holder may have removed it
	}
	if err != nil {
		return stage{}, errors.Join(err, lock.Close())
	}
	return stage{dir, lock}, nil
}

func (s stage) remove() {
	_ = os.RemoveAll(s.dir) // the next backup tries again
	_ = s.lock.Close()
}
