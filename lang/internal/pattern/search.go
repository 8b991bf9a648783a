package pattern

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// regexp2 takes a timeout but no context. So the search for one match gets a
// short time first, and starts again with four times as much while the context
// allows, until it has had patience plus patiencePerByte for each byte of text.
const (
	firstTry        = 250 * time.Millisecond
	patience        = 3 * time.Second
	patiencePerByte = time.Microsecond
)

// Each calls yield for each match in subject, from the left, until it returns
// false. After an empty match it steps on as Perl's flag g does.
//
// Group n is subject[spans[2*n]:spans[2*n+1]]; both are -1 if it took no part.
// The slice is used again for the next match.
//
// Each fails with the cause of ctx once that is done, and with an error of its
// own if the pattern backtracks too much.
func (p *Pattern) Each(ctx context.Context, subject string, yield func(spans []int) bool) error {
	s := search{pattern: p, text: newText(subject), spans: make([]int, 2*len(p.names)), yield: yield}
	limit := patience + time.Duration(len(subject))*patiencePerByte
	if p.hoards {
		limit = firstTry
	}
	for try := firstTry; !s.done; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		timeout := try
		if deadline, ok := ctx.Deadline(); ok {
			timeout = max(0, min(try, time.Until(deadline)))
		}
		switch err := s.run(ctx, timeout); {
		case errors.Is(err, regexp2.ErrBacktrackingStackLimit):
			return fmt.Errorf("the pattern %s needs too much memory to backtrack in %d bytes of text; repeat a class, as in [ab]*, instead of a group, or split the text",
				show(p.source), len(subject))
		case !errors.Is(err, regexp2.ErrMatchTimeout):
			if err != nil {
				return err
			}
		case timeout < try: // the deadline is at hand
			<-ctx.Done()
		case try < limit:
			try *= 4
		default:
			return fmt.Errorf("the pattern %s backtracks too much in %d bytes of text; avoid repeats that can match the same text in many ways, as in (a+)+",
				show(p.source), len(subject))
		}
	}
	return nil
}

// WorkingSize is about the bytes that [Pattern.Each] holds for a subject while it runs.
func WorkingSize(subject string) int { return 4 * utf8.RuneCountInString(subject) }

// A search is the state of one call of Each.
type search struct {
	pattern *Pattern
	text    text
	spans   []int
	yield   func([]int) bool

	from     int  // where the last match ended, in characters
	wasEmpty bool // whether that match was empty
	done     bool
}

// run yields matches for as long as one of the pattern's two forms applies.
func (s *search) run(ctx context.Context, timeout time.Duration) (err error) {
	shared, afterEmpty := s.pattern.plain, s.wasEmpty
	if afterEmpty {
		shared, err = s.pattern.afterEmpty()
		if err != nil {
			return err
		}
	}
	re := *shared // a copy shares the program, and has a timeout of its own
	re.MatchTimeout = timeout
	paused := false
	err = re.FindRunesMatches(s.text.runes, s.from, func(m regexp2.MatchView) bool {
		for n := range s.pattern.names {
			s.spans[2*n], s.spans[2*n+1] = -1, -1
			if start, length, ok := m.GroupRange(n); ok {
				s.spans[2*n], s.spans[2*n+1] = s.text.offset(start), s.text.offset(start+length)
			}
		}
		start, length, _ := m.GroupRange(0)
		s.from, s.wasEmpty = start+length, length == 0
		if !s.yield(s.spans) {
			return false
		}
		paused = afterEmpty || s.wasEmpty || ctx.Err() != nil
		return !paused
	})
	s.done = err == nil && !paused
	return err
}

// A text is a subject as the characters that regexp2 works on.
type text struct {
	bytes string
	runes []rune
	// The last place asked for, from which the next is reached by walking.
	atRune, atByte int
}

func newText(s string) text { return text{bytes: s, runes: characters(s)} }

// characters decodes s. A byte that is not UTF-8 counts as Latin-1, so that
// \xff can find it.
func characters(s string) []rune {
	runes := make([]rune, 0, utf8.RuneCountInString(s))
	for i, r := range s {
		if r == utf8.RuneError {
			if _, size := utf8.DecodeRuneInString(s[i:]); size == 1 {
				r = rune(s[i])
			}
		}
		runes = append(runes, r)
	}
	return runes
}

// offset returns the offset in bytes of character n.
func (t *text) offset(n int) int {
	if len(t.runes) == len(t.bytes) {
		return n
	}
	for ; t.atRune < n; t.atRune++ {
		_, size := utf8.DecodeRuneInString(t.bytes[t.atByte:])
		t.atByte += size
	}
	for ; t.atRune > n; t.atRune-- {
		_, size := utf8.DecodeLastRuneInString(t.bytes[:t.atByte])
		t.atByte -= size
	}
	return t.atByte
}
