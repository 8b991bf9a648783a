// Package pattern matches Perl-compatible regular expressions.
//
// Groups are numbered as in PCRE, offsets count bytes, and a subject may hold
// any byte. A match can be interrupted, and its memory is bounded. What to do
// with the matches is left to the caller.
package pattern

import (
	"context"
	"errors"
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

// ParseFlags returns the flags that letters name, and skips other letters.
func ParseFlags(letters string) Flags {
	var flags Flags
	for _, c := range letters {
		switch c {
		case 'i':
			flags |= IgnoreCase
		case 'm':
			flags |= Multiline
		case 's':
			flags |= DotAll
		case 'x':
			flags |= Extended
		}
	}
	return flags
}

// A Pattern is a compiled expression. Goroutines may share it.
type Pattern struct {
	names []string
}

// Compile compiles source, or takes it from a bounded cache. It is cheap enough
// to call before each match, so a saved program need only keep the source.
func Compile(source string, flags Flags) (*Pattern, error) {
	return nil, errors.New("patterns are not available in this build")
}

// Names returns the name of each group by its number, "" for one that has none.
// Group 0 is the whole match. The caller must not change the slice.
func (p *Pattern) Names() []string { return p.names }

// Each calls yield for each match in subject, from the left, until it returns
// false. After an empty match it steps on as Perl's flag g does.
//
// Group n is subject[spans[2*n]:spans[2*n+1]]; both are -1 if it took no part.
// The slice is used again for the next match.
//
// Each fails with the cause of ctx once that is done, and with an error of its
// own if the pattern backtracks too much.
func (p *Pattern) Each(ctx context.Context, subject string, yield func(spans []int) bool) error {
	return errors.New("patterns are not available in this build")
}
