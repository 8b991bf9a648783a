package screen

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// Stamp writes a time as scripts do, in the zone that it carries.
func Stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return civil.Stamp(t)
}

// Counted gives "1 lock" or "2 locks".
func Counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// Clip shortens text for a table's cell.
func Clip(text string, most int) string {
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return short + "..."
	}
	return text
}

// PrintIndented prints a user's text of several lines, each behind the indent.
func PrintIndented(w io.Writer, indent, text string) {
	for line := range strings.Lines(PrintableLines(text)) {
		fmt.Fprintln(w, indent+strings.TrimSuffix(line, "\n"))
	}
}
