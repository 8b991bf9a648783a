// Package capture keeps the end of what a program writes, without ever blocking it.
package capture

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

// pipeSize is what a pipe holds, so one read of that size empties it.
const pipeSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

// A Pipe drains a pipe for as long as anyone holds its other end, and keeps
// the last bytes. So no program blocks on it, and none that went into the
// background is killed by its closing.
type Pipe struct {
	Keep       int
	OnOverflow func() // if set, called once more than Keep bytes have come

	raw     syscall.RawConn
	drained chan struct{}

	mu         sync.Mutex
	kept       []byte
	overflowed bool
	finished   bool
}

// Open gives the end to write to. The caller closes it once the program has it.
func (c *Pipe) Open() (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c.raw, err = r.SyscallConn()
	if err != nil {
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
func (c *Pipe) pull(fd uintptr) (int, error) {
	buffer := buffers.Get().(*[pipeSize]byte)
	defer buffers.Put(buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := syscall.Read(int(fd), buffer[:])
	if n <= 0 || c.finished {
		return n, err
	}
	c.kept = append(c.kept, buffer[:n]...)
	if len(c.kept) > c.Keep {
		c.kept, c.overflowed = c.kept[len(c.kept)-c.Keep:], true
		if c.OnOverflow != nil {
			c.OnOverflow()
		}
	}
	return n, nil
}

// Finish gives what was written up to now. Whatever comes later is dropped.
func (c *Pipe) Finish() []byte {
	_ = c.raw.Control(func(fd uintptr) { _, _ = c.pull(fd) }) // fails if the pipe is already drained
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = true
	return c.kept
}

// Drained is closed once nobody holds the pipe's other end, and all has been read.
func (c *Pipe) Drained() <-chan struct{} { return c.drained }

// Overflowed reports whether bytes were dropped. Call it after [Pipe.Finish].
func (c *Pipe) Overflowed() bool { return c.overflowed }
