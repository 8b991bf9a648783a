package runner

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/secret"
)

const (
	// noteTail is how much of the end of a command's output goes to the process's log.
	noteTail = 16 << 10
	// pipeSize is what a pipe holds, so one read of that size empties it.
	pipeSize = 64 << 10
)

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

// A capture drains a pipe for as long as anyone holds its other end, and keeps
// the last bytes. So no program blocks on it, and none that went into the
// background is killed by its closing.
type capture struct {
	keep     int
	overflow func() // if set, called once more than keep bytes have come

	raw     syscall.RawConn
	drained chan struct{}

	mu         sync.Mutex
	kept       []byte
	overflowed bool
	finished   bool
}

// open gives the end to write to. The caller closes it once the program has it.
func (c *capture) open() (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if c.raw, err = r.SyscallConn(); err != nil {
		return nil, errors.Join(err, r.Close(), w.Close())
	}
	c.drained = make(chan struct{})
	go func() {
		defer close(c.drained)
		defer r.Close()
		_ = c.raw.Read(func(fd uintptr) (done bool) { // called again whenever there is more
			for {
				if n, err := c.pull(fd); n <= 0 && !errors.Is(err, syscall.EINTR) {
					return !errors.Is(err, syscall.EAGAIN)
				}
			}
		})
	}()
	return w, nil
}

// pull reads what the pipe holds, without waiting.
func (c *capture) pull(fd uintptr) (int, error) {
	buffer := buffers.Get().(*[pipeSize]byte)
	defer buffers.Put(buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := syscall.Read(int(fd), buffer[:])
	if n <= 0 || c.finished {
		return n, err
	}
	c.kept = append(c.kept, buffer[:n]...)
	if len(c.kept) > c.keep {
		c.kept, c.overflowed = c.kept[len(c.kept)-c.keep:], true
		if c.overflow != nil {
			c.overflow()
		}
	}
	return n, nil
}

// finish gives what was written up to now. Whatever comes later is dropped.
func (c *capture) finish() []byte {
	_ = c.raw.Control(func(fd uintptr) { _, _ = c.pull(fd) }) // fails if the pipe is already drained
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = true
	return c.kept
}

// lastBytes gives at most n bytes from the end of text, and no half of a character.
func lastBytes(text []byte, n int) []byte {
	text = text[max(0, len(text)-n):]
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}

// hideSecrets masks the end of a command's output. It also serves a command that
// prints its environment, and BOSE_DB with it, however short the password is.
func hideSecrets(db config.DB, mask secret.Mask, output []byte, clipped bool) []byte {
	if db.Password != "" {
		output = bytes.ReplaceAll(output, []byte(db.URL()), []byte(db.String()))
	}
	return mask.Piece(output, clipped)
}

// note words the end of a launch for the process's log.
func note(subject, outcome string, output []byte) string {
	text := subject + ": " + outcome
	if tail := strings.TrimSpace(string(lastBytes(output, noteTail))); tail != "" {
		text += "\n" + strings.ToValidUTF8(tail, "\uFFFD")
	}
	return text
}
