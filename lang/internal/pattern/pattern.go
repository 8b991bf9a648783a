// Package pattern matches Perl-compatible regular expressions.
//
// Groups are numbered as in PCRE, offsets count bytes, and a subject may hold
// any byte. A match can be interrupted, and its memory is bounded. What to do
// with the matches is left to the caller.
package pattern

import (
	"errors"
	"fmt"
	"sync"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"
)

// Flags change what a pattern matches.
type Flags uint8

// The flags, with Perl's letters.
const (
	IgnoreCase Flags = 1 << iota // i
	Multiline                    // m
	DotAll                       // s
	Extended                     // x
)

var flagLetters = map[rune]Flags{'i': IgnoreCase, 'm': Multiline, 's': DotAll, 'x': Extended}

// ParseFlags returns the flags that letters name, and skips other letters.
func ParseFlags(letters string) Flags {
	var flags Flags
	for _, c := range letters {
		flags |= flagLetters[c]
	}
	return flags
}

// The limits of one pattern.
const (
	maxSource  = 64 << 10
	maxNesting = 250
	maxRepeat  = 65535
	// maxStack is in words, so 32 MiB: a group can repeat some 400,000 times.
	maxStack = 4 << 20
)

// A Pattern is a compiled expression. Goroutines may share it.
type Pattern struct {
	source string
	names  []string
	hoards bool // see captureGrowth

	plain *regexp2.Regexp
	// afterEmpty refuses a match that ends where the search began.
	afterEmpty func() (*regexp2.Regexp, error)
}

// Compile compiles source, or takes it from a bounded cache. It is cheap enough
// to call before each match, so a saved program need only keep the source.
func Compile(source string, flags Flags) (*Pattern, error) {
	key := cacheKey{source, flags}
	if p := compiled.get(key); p != nil {
		return p, nil
	}
	p, err := compile(source, flags)
	if err != nil {
		return nil, fmt.Errorf("bad pattern %s: %w", show(source), err)
	}
	compiled.put(key, p)
	return p, nil
}

func compile(source string, flags Flags) (*Pattern, error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("it has %d bytes, over the limit of %d", len(source), maxSource)
	}
	t, err := translate(source, flags)
	if err != nil {
		return nil, err
	}
	expr := t.out.String()
	p := &Pattern{source: source, names: t.names, hoards: t.group.growth == unbounded}
	p.afterEmpty = sync.OnceValues(func() (*regexp2.Regexp, error) {
		return engine(`(?:`+expr+`)(?!\G)`, flags)
	})
	p.plain, err = engine(expr, flags)
	return p, err
}

// engine compiles a translated pattern.
func engine(expr string, flags Flags) (*regexp2.Regexp, error) {
	options := regexp2.Multiline
	if flags&IgnoreCase != 0 {
		options |= regexp2.IgnoreCase
	}
	re, err := regexp2.Compile(expr, options, regexp2.OptionMaxBacktrackingStackSize(maxStack))
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		// Its own message quotes the translation, which the user never wrote.
		return nil, fmt.Errorf(string(fault.Code), fault.Args...)
	}
	return re, err
}

// Names returns the name of each group by its number, "" for one that has none.
// Group 0 is the whole match. The caller must not change the slice.
func (p *Pattern) Names() []string { return p.names }

// show writes a pattern for a message.
func show(source string) string {
	shown := fmt.Sprintf("%.60s", source)
	if len(shown) < len(source) {
		shown += "..."
	}
	return "/" + shown + "/"
}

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
