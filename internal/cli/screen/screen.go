// Package screen lays out text for a terminal: tables, colours and progress bars. No user's text can drive the terminal through it.
package screen

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/bose-workflow/bose/internal/calendar/civil"
)

// A Screen is what is known of where a stream goes.
type Screen struct {
	Terminal bool
	Redraws  bool // a line can be drawn again in place
	colours  bool
}

func Of(w io.Writer, getenv func(string) string) Screen {
	if !IsTerminal(w) {
		return Screen{}
	}
	capable := getenv("TERM") != "dumb"
	return Screen{Terminal: true, Redraws: capable, colours: capable && getenv("NO_COLOR") == ""}
}

// IsTerminal says whether a person is at the other end of a reader or a writer.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A Colour is an ANSI graphic rendition.
type Colour string

const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Paint colours text if the screen shows colours.
func (s Screen) Paint(c Colour, text string) string {
	if !s.colours || c == Plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Printable spells out whatever could move the cursor or reorder a line, so
// that a user's text stays on its line and cannot drive the terminal.
func Printable(text string) string { return spellOut(text, "") }

// PrintableLines is printable for text whose line breaks and tabs are meant.
func PrintableLines(text string) string { return spellOut(text, "\n\t") }

func spellOut(text, keep string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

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

// PrintTitle begins a part of the output.
func (s Screen) PrintTitle(w io.Writer, c Colour, title string) {
	fmt.Fprintf(w, "\n%s\n", s.Paint(c, Printable(title)))
}
