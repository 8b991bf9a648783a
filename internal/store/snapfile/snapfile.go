// Package snapfile keeps snapshots as files that never change.
//
// A file counts only while a process's row names it. It is synced before the
// commit that names it, and removed after the commit that names another, so a
// crash can only leave files over. Which those are is the store's to say.
package snapfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	shardSize = 1000 // processes in one subfolder
	syncers   = 32   // files that are synced at once, so that the disk can join their flushes
)

// A Root is the snapshot_dir setting. Each store has a folder in it, with a random name.
type Root string

// A Name is FOLDER/SHARD/PROCESS-TURN-RANDOM. The last part keeps apart two
// dispatchers that both run a turn, of which one can commit.
type Name string

// NewName names the snapshot that a turn of a process leaves.
func NewName(folder string, process, turn int64) Name {
	return Name(fmt.Sprintf("%s/%d/%d-%d-%.10s", folder, process/shardSize, process, turn, rand.Text()))
}

// Folder is the store's folder that holds the file.
func (n Name) Folder() string {
	folder, _, _ := strings.Cut(string(n), "/")
	return folder
}

// Turn says whose snapshot the file is, if NewName named it.
func (n Name) Turn() (process, turn int64, ok bool) {
	_, err := fmt.Sscanf(path.Base(string(n)), "%d-%d-%s", &process, &turn, new(string))
	return process, turn, err == nil
}

// Path is where a folder is.
func (r Root) Path(folder string) string { return filepath.Join(string(r), folder) }

// Has says whether this host sees the folder.
func (r Root) Has(folder string) bool {
	info, err := os.Stat(r.Path(folder))
	return err == nil && info.IsDir()
}

// NewFolder makes a store's folder. A missing root is made for its owner alone.
func (r Root) NewFolder() (string, error) {
	folder := strings.ToLower(rand.Text())
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return "", err
	}
	if err := os.Mkdir(r.Path(folder), 0o770); err != nil {
		return "", err
	}
	for dir := string(r); ; dir = filepath.Dir(dir) {
		if err := Sync(dir); err != nil && dir == string(r) {
			return "", err
		} else if err != nil || dir == filepath.Dir(dir) { // one that we may not open is not one that we made
			return folder, nil
		}
	}
}

// Write makes files durable, in a folder that exists. After an error it may be called again.
func (r Root) Write(files map[Name][]byte) error {
	dirs := map[string]bool{}
	for name := range files {
		if shard := r.Path(path.Dir(string(name))); !dirs[shard] {
			if err := os.Mkdir(shard, 0o770); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			dirs[shard], dirs[filepath.Dir(shard)] = true, true
		}
	}
	var group errgroup.Group
	group.SetLimit(syncers)
	for name, data := range files {
		group.Go(func() error { return writeSynced(r.Path(string(name)), data) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for dir := range dirs {
		group.Go(func() error { return Sync(dir) })
	}
	return group.Wait()
}

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o660)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// Sync flushes a file, or a folder's list of files, to the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Read gives a file's bytes.
func (r Root) Read(name Name) ([]byte, error) {
	if !filepath.IsLocal(string(name)) {
		return nil, fmt.Errorf("%q is no name of a snapshot file", name)
	}
	return os.ReadFile(r.Path(string(name)))
}

// Walk calls visit with the files of each subfolder in turn.
func (r Root) Walk(folder string, visit func([]Name) error) error {
	shards, err := os.ReadDir(r.Path(folder))
	if err != nil {
		return err
	}
	for _, shard := range shards {
		if !shard.IsDir() {
			continue
		}
		dir := path.Join(folder, shard.Name())
		files, err := os.ReadDir(r.Path(dir))
		if err != nil {
			return err
		}
		names := make([]Name, len(files))
		for i, file := range files {
			names[i] = Name(path.Join(dir, file.Name()))
		}
		if err := visit(names); err != nil {
			return err
		}
	}
	return nil
}

// Drop removes a folder, if it holds no file.
func (r Root) Drop(folder string) {
	shards, _ := os.ReadDir(r.Path(folder))
	for _, shard := range shards {
		_ = syscall.Rmdir(r.Path(path.Join(folder, shard.Name())))
	}
	_ = syscall.Rmdir(r.Path(folder))
}

// Remove removes files that no row names. It waits while the root is held.
func (r Root) Remove(ctx context.Context, names []Name) error {
	if len(names) == 0 {
		return nil
	}
	release, err := r.lock(ctx, syscall.LOCK_SH)
	if err != nil {
		return err
	}
	defer release()
	for _, name := range names {
		if !filepath.IsLocal(string(name)) {
			continue
		}
		if err := os.Remove(r.Path(string(name))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Discard is Remove for those who cannot wait. What it leaves, a later sweep removes.
func (r Root) Discard(names []Name) {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.Remove(now, names)
}

// Hold keeps every program from removing files, until it is released or this one ends.
func (r Root) Hold(ctx context.Context) (release func(), err error) {
	return r.lock(ctx, syscall.LOCK_EX)
}

func (r Root) lock(ctx context.Context, how int) (release func(), err error) {
	dir, err := os.Open(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	}
	if err != nil {
		return nil, err
	}
	for {
		err = syscall.Flock(int(dir.Fd()), how|syscall.LOCK_NB)
		if err == nil {
			return func() { _ = dir.Close() }, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(5 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", r, err), dir.Close())
	}
}
