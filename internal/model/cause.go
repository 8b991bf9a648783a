package model

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// The patterns are compiled when first needed, to keep a command's start quick.
var (
	causeLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^:]+):(\d{1,9})(?: \(version (\d{1,9})\))?: `) })
	// quotedValue matches the ways in which a cause quotes a script's data: as a
	// text, as a container that was thrown, and as the last words of a command.
	quotedValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)(")(?:[^"\\]|\\.)*"?|(uncaught \w+: )\[.*|(; it said: ).*`)
	})
	// numbered matches an address for mail, or a word with a digit. Its group is set if that is a status.
	numbered = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[\w.+-]+@[\w.-]+|\b((?:answered|status|code|exit|signal|HTTP) \d{1,3})\b|[\w-]*\d(?:[\w-]|[.,:/]\d)*`)
	})
)

// SplitCause gives the line that the cause of a failure starts with, if it has one, and the rest.
func SplitCause(cause string) (Line, string) {
	parts := causeLine().FindStringSubmatch(cause)
	if parts == nil {
		return Line{}, cause
	}
	return lineOf(parts), cause[len(parts[0]):]
}

// WithoutValues gives a cause without the values that it quotes.
func WithoutValues(cause string) string { return quotedValue().ReplaceAllString(cause, "$1$2$3...$1") }

// CommonCause gives what a cause shares with those of other processes that failed in the same way.
// It keeps the line and any status, and leaves out quoted values, numbers and ids.
func CommonCause(cause string) string {
	line, message := SplitCause(cause)
	message = numbered().ReplaceAllStringFunc(WithoutValues(message), func(word string) string {
		if strings.Contains(word, " ") {
			return word
		}
		return "..."
	})
	if line.IsZero() {
		return message
	}
	return fmt.Sprintf("%s:%d: %s", line.File, line.Number, message)
}

// GroupOfCause names the group of the incidents that have the same CommonCause. The names are stored.
func GroupOfCause(cause string) string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(CommonCause(cause))))
}
