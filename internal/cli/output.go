package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// watchedWriter remembers a failed write, so that a command may print without
// checking and still not exit 0 on a full disk.
type watchedWriter struct {
	to  io.Writer
	err atomic.Pointer[error]
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		failure := err
		w.err.CompareAndSwap(nil, &failure)
	}
	return n, err
}

func (w *watchedWriter) failure() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

// printJSON prints a command's result under --json. A nil slice prints as
// null, so give an empty list as an empty slice.
func (a *app) printJSON(result any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetEscapeHTML(false)
	if a.stdout.terminal {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(result)
}

// A screen is what is known of where a stream goes.
type screen struct {
	terminal bool
	redraws  bool // a line can be drawn again in place
	colours  bool
}

func screenOf(w io.Writer, getenv func(string) string) screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return screen{}
	}
	capable := getenv("TERM") != "dumb"
	return screen{terminal: true, redraws: capable, colours: capable && getenv("NO_COLOR") == ""}
}

// A colour is an ANSI graphic rendition.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// paint colours text if the screen shows colours.
func (s screen) paint(c colour, text string) string {
	if !s.colours || c == plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// printable spells out whatever could move the cursor or reorder a line, so
// that a user's text stays on its line and cannot drive the terminal.
func printable(text string) string { return spellOut(text, "") }

// printableLines is printable for text whose line breaks and tabs are meant.
func printableLines(text string) string { return spellOut(text, "\n\t") }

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
