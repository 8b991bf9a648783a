package outside

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
	"golang.org/x/sys/unix"
)

const (
	fileEx      = "FileEx"
	newFileMode = 0o666 // less the umask
	listingStep = 1024
)

var fileModule = builtin.Module{
	Classes: []builtin.Class{{Name: fileEx}},
	Codecs:  []builtin.Codec{{TypeName: changedFilesType, Restore: restoreChangedFiles}},
	Funcs: []builtin.Func{
		fileFunc("file_read(name, encoding?)", "Gives a file's whole content.", "read", fileRead),
		fileFunc("file_list(folder)", "Gives the names in a folder, sorted.", "read", fileList),
		fileFunc("file_write(name, content, encoding?)", "Creates or overwrites a file.", "write", fileWriter(os.O_TRUNC)),
		fileFunc("file_append(name, content, encoding?)", "Adds to the end of a file, which it creates if need be.", "write", fileWriter(os.O_APPEND)),
		fileFunc("file_delete(name)", "Removes a file or an empty folder.", "delete", fileDelete),
		{Usage: "file_access(name, mode?)", Help: "Gives 1 if all of mode is allowed: R read, W write, X run, F exist.", Run: builtin.OnTexts(fileAccess), Input: true},
	},
}

type fileAction func(c *builtin.Call, path string) (value.Value, error)

// fileFunc makes a function whose first argument is a file's name. The verb is
// the type member of its exceptions.
func fileFunc(usage, help, verb string, act fileAction) builtin.Func {
	return builtin.Func{Usage: usage, Help: help, Effect: verb != "read", Input: verb == "read", Run: builtin.Throwing(fileEx, func(c *builtin.Call) (value.Value, error) {
		filename, err := builtin.ScalarText("the name", c.Arg(0))
		if err != nil {
			return value.Undef, err
		}
		result, err := act(c, resolve(c.Host(), filename))
		if err == nil || errors.As(err, new(builtin.LimitError)) {
			return result, err
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return value.Undef, builtin.DetailedError{Err: fmt.Errorf("cannot %s %.500q: %w", verb, filename, err), Members: []builtin.Member{
			{Name: "type", Value: value.Text(verb)},
			{Name: "filename", Value: value.Text(filename)},
			{Name: "errmsg", Value: value.Text(err.Error())},
		}}
	})}
}

// withFile opens a file for use. It gives up when ctx ends, so that a named pipe or a device cannot hold a script past
// its time.
func withFile(ctx context.Context, path string, flags int, use func(*os.File) error) error {
	file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK, newFileMode)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = file.SetDeadline(time.Now()) })() // a plain file has no deadlines
	err = use(file)
	return cmp.Or(err, file.Close())
}

// readText reads all of r, which is said to have size bytes if that is positive.
func readText(c *builtin.Call, what string, r io.Reader, size int64) (string, error) {
	limit := c.MaxText()
	if size > int64(limit) {
		return "", builtin.TooLong(what, limit)
	}
	var text strings.Builder
	text.Grow(int(max(size, 0)))
	if _, err := io.Copy(&text, io.LimitReader(r, int64(limit)+1)); err != nil {
		return "", err
	}
	if text.Len() > limit {
		return "", builtin.TooLong(what, limit)
	}
	return text.String(), nil
}

func fileRead(c *builtin.Call, path string) (value.Value, error) {
	input, err := builtin.RecoderFor(c.Arg(1))
	if err != nil {
		return value.Undef, err
	}
	var content string
	err = withFile(c.Context, path, os.O_RDONLY, func(file *os.File) error {
		info, err := file.Stat()
		if err == nil {
			content, err = readText(c, "it", file, info.Size())
		}
		return err
	})
	if err != nil {
		return value.Undef, err
	}
	return input.Text(c, content)
}

func fileWriter(flag int) fileAction {
	return func(c *builtin.Call, path string) (value.Value, error) {
		output, err := builtin.RecoderFor(c.Arg(2))
		if err != nil {
			return value.Undef, err
		}
		content, err := builtin.ScalarText("the content", c.Arg(1))
		if err != nil {
			return value.Undef, err
		}
		content, err = output.Encode(content)
		if err != nil { // before the old content is gone
			return value.Undef, err
		}
		return value.Undef, withFile(c.Context, path, os.O_WRONLY|os.O_CREATE|flag, func(file *os.File) error {
			if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
				noteChange(c, path)
			}
			_, err := file.WriteString(content)
			return err
		})
	}
}

func fileDelete(c *builtin.Call, path string) (value.Value, error) {
	err := os.Remove(path)
	if err == nil {
		noteChange(c, path)
	}
	return value.Undef, err
}

func fileList(c *builtin.Call, path string) (value.Value, error) {
	var names []string
	err := withFile(c.Context, path, os.O_RDONLY, func(dir *os.File) error {
		for {
			batch, err := dir.Readdirnames(listingStep)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			names = append(names, batch...)
			if err := c.Alloc(len(batch) * value.EntrySize); err != nil {
				return err
			}
		}
	})
	slices.Sort(names)
	return textList(names), err
}

var accessModes = map[rune]uint32{'R': unix.R_OK, 'W': unix.W_OK, 'X': unix.X_OK, 'F': unix.F_OK}

func fileAccess(c *builtin.Call) (value.Value, error) {
	var mode uint32 = unix.F_OK
	for _, letter := range strings.ToUpper(c.Arg(1).Text()) {
		bit, known := accessModes[letter]
		if !known {
			return value.Undef, fmt.Errorf("the mode is made of the letters R, W, X and F, not %q", letter)
		}
		mode |= bit
	}
	return value.Flag(unix.Access(resolve(c.Host(), c.Arg(0).Text()), mode) == nil), nil
}
