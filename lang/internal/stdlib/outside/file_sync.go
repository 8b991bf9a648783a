package outside

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const changedFilesType = "changed files"

// changedFiles is the files and folders that a machine has changed, and that
// may not be on the disk yet. They are synced before a wait and at the end, so
// that a power cut cannot leave a saved flow ahead of its files. Syncing at each
// call would make a loop of file_append a hundred times slower.
type changedFiles struct{ paths map[string]bool }

// noteChange has path and its folder synced before the next wait.
func noteChange(c *builtin.Call, path string) {
	state := c.State("file")
	changed, _ := state.Field("changed").Native().(*changedFiles)
	if changed == nil || changed.paths == nil { // a restored one is not held
		changed = &changedFiles{map[string]bool{}}
		state.SetField("changed", value.NewNative(changed))
		c.Hold(changed)
	}
	changed.paths[path], changed.paths[filepath.Dir(path)] = true, true
}

func restoreChangedFiles(*builtin.Host, []value.Value) (value.Native, error) {
	return &changedFiles{}, nil
}

func (*changedFiles) TypeName() string             { return changedFilesType }
func (*changedFiles) Text() string                 { return "" }
func (*changedFiles) Save() ([]value.Value, error) { return nil, nil }
func (f *changedFiles) Close() error               { return f.BeforeWait() }

func (f *changedFiles) Size() (int, value.Native) { return len(f.paths) * value.EntrySize, nil }

func (f *changedFiles) BeforeWait() error {
	for path := range f.paths {
		if err := syncFile(path); err != nil {
			return fmt.Errorf("a file that the script changed did not reach the disk: %w", err)
		}
		delete(f.paths, path)
	}
	return nil
}

// syncFile passes over what has been removed since, what may be written but not
// read, and what has no disk behind it.
func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	for _, harmless := range []error{fs.ErrNotExist, fs.ErrPermission, errors.ErrUnsupported, syscall.EINVAL} {
		if errors.Is(err, harmless) {
			return nil
		}
	}
	return err
}
