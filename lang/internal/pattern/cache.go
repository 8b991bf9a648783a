package pattern

import "sync"

// The cache holds at most cacheBudget, where a pattern costs its length plus
// entryCost. That is about a thousand ordinary patterns, or four of the largest.
const (
	cacheBudget = 260 << 10
	entryCost   = 256
)

var compiled = cache{entries: map[cacheKey]*Pattern{}}

type cacheKey struct {
	source string
	flags  Flags
}

func (k cacheKey) cost() int { return len(k.source) + entryCost }

type cache struct {
	mu      sync.RWMutex
	entries map[cacheKey]*Pattern
	used    int
}

func (c *cache) get(key cacheKey) *Pattern {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries[key]
}

// put makes room by dropping entries at random, so that get never has to write.
func (c *cache) put(key cacheKey, p *Pattern) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] != nil {
		return
	}
	c.used += key.cost()
	for old := range c.entries {
		if c.used <= cacheBudget {
			break
		}
		c.used -= old.cost()
		delete(c.entries, old)
	}
	c.entries[key] = p
}
