package dispatch

import (
	"sync"

	"github.com/bose-workflow/bose/lang"
)

// programBytes bounds the bytecode that is kept loaded.
const programBytes = 64 << 20

// A programCache keeps loaded versions of scripts, which never change.
type programCache struct {
	mu     sync.Mutex
	loaded map[scriptVersion]*cachedProgram
	bytes  int
}

type scriptVersion struct {
	script  string
	version int
}

type cachedProgram struct {
	once    sync.Once
	program *lang.Program
	err     error
}

// get gives a version, and calls load for it and its size if it is not cached. Callers
// that want the same version share one load. A load that failed is not cached.
func (c *programCache) get(script string, version int, load func() (*lang.Program, int, error)) (*lang.Program, error) {
	key := scriptVersion{script, version}
	c.mu.Lock()
	entry := c.loaded[key]
	if entry == nil {
		if c.loaded == nil || c.bytes > programBytes { // the versions in use are simply loaded again
			c.loaded, c.bytes = map[scriptVersion]*cachedProgram{}, 0
		}
		entry = new(cachedProgram)
		c.loaded[key] = entry
	}
	c.mu.Unlock()
	entry.once.Do(func() {
		var size int
		entry.program, size, entry.err = load()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bytes += size
		if entry.err != nil {
			delete(c.loaded, key)
		}
	})
	return entry.program, entry.err
}
