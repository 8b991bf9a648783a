package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/unicode/norm"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// The most characters shown of a line.
const (
	maxLabel   = 100
	maxMessage = 240 // of an error
	maxQuoted  = 40  // of a label within a longer line
)

const (
	dateLayout  = "2006/01/02"
	clockLayout = "15:04:05"
)

// nameAndNotes makes the first text that is not empty the name, and the rest the notes.
func nameAndNotes(texts ...string) (name string, notes []string) {
	if all := lines(texts...); len(all) > 0 {
		return all[0], all[1:]
	}
	return "", nil
}

// lines leaves out the empty texts.
func lines(texts ...string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
}

// caption names a step in a list of steps, where no shape shows what kind it is.
func (s *step) caption() string {
	name := oneLine(s.name, maxQuoted)
	switch s.shape {
	case shapeFork:
		return cmp.Or(name, "Start branches")
	case shapeJoin:
		return cmp.Or(name, "Wait for branches")
	case shapeError:
		if s.state == past {
			return "Earlier error: " + name
		}
		return oneLine(s.name, maxLabel)
	}
	return cmp.Or(name, "Unnamed "+string(s.shape))
}

// alertLines says, for the title, where the process has failed and where it waits.
func alertLines(roots []*lane) []string {
	places := map[state][]string{}
	var visit func(*lane)
	visit = func(l *lane) {
		for _, s := range l.steps {
			switch {
			case s.state == failed:
				places[failed] = append(places[failed], oneLine(l.name, maxQuoted))
			case s.state == waiting && s.shape != shapeJoin:
				places[waiting] = append(places[waiting], strings.TrimPrefix(s.caption(), "Wait for "))
			}
			for _, branch := range s.forks {
				visit(branch)
			}
		}
	}
	for _, root := range roots {
		visit(root)
	}
	var alerts []string
	for st, lead := range [...]string{waiting: "Waiting at: ", failed: "Failed in: "} {
		const shown = 2
		names := places[state(st)]
		if len(names) > shown {
			names = []string{names[0], names[1] + " and " + number(len(names)-shown) + " more"}
		}
		if len(names) > 0 {
			alerts = append([]string{lead + strings.Join(names, ", ")}, alerts...)
		}
	}
	return alerts
}

// oneLine makes any text fit to print: valid, with single spaces in place of control
// characters, and cut to limit characters.
func oneLine(text string, limit int) string {
	var kept []rune
	gap := false
	for _, r := range text {
		switch {
		case unicode.IsSpace(r) || unicode.IsControl(r):
			gap = len(kept) > 0
			continue
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Noncharacter_Code_Point):
			continue // unseen, or able to turn the text around
		case gap:
			kept, gap = append(kept, ' '), false
		}
		kept = append(kept, r)
		if len(kept) > limit {
			kept = append(kept[:limit-1], '…')
			break
		}
	}
	return norm.NFC.String(string(kept))
}

var english = message.NewPrinter(language.English)

// number writes n with commas.
func number(n int) string { return english.Sprint(n) }

// counted writes "1 branch" or "1,200 branches".
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return number(n) + " " + many
}

// clock writes the times down one lane, leaving out a date that it has just written.
type clock struct {
	zone *time.Location
	date string
}

func (c *clock) write(t time.Time) string {
	t = t.In(c.zone)
	if date := t.Format(dateLayout); date != c.date {
		c.date = date
		return date + " " + t.Format(clockLayout) + civil.RepeatMark(t)
	}
	return t.Format(clockLayout) + civil.RepeatMark(t)
}

// when gives the line that says when a step was taken and, for one that needs attention, where.
func (c *clock) when(s *step) string {
	if s.state != past || s.shape == shapeEnd {
		c.date = ""
	}
	var parts []string
	switch {
	case s.from.IsZero():
	case s.state == waiting:
		parts = append(parts, "since "+c.write(s.from))
	case s.to.Unix() > s.from.Unix():
		parts = append(parts, c.write(s.from)+" – "+c.write(s.to))
	default:
		parts = append(parts, c.write(s.from))
	}
	if s.line > 0 && (s.state != past || s.shape == shapeError) {
		parts = append(parts, fmt.Sprint("line ", s.line))
	}
	return strings.Join(parts, ", ")
}
