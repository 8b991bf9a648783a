package sqlconn

import (
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
)

// postgresOpaque matches what starts a piece of PostgreSQL's SQL in which no character
// has its usual meaning: the whole of a line's comment, a text or a quoted name, and the
// opening of a comment that may nest or of a text between dollar signs.
var postgresOpaque = lazy.Regexp(`^(?s:--[^\r\n]*|/\*|[eE]'(?:[^'\\]|\\.|'')*'?|'(?:[^']|'')*'?|"(?:[^"]|"")*"?|\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$)`)

// PostgresOpaque gives the length of the comment, text or quoted name at the start of
// query, or 0 if there is none. The query must not start inside a word.
func PostgresOpaque(query string) int {
	if !strings.ContainsAny(query[:1], `-/'"$`) && !strings.HasPrefix(query[1:], "'") {
		return 0
	}
	opening := postgresOpaque().FindString(query)
	switch {
	case strings.HasPrefix(opening, "$"):
		return after(query, len(opening), opening)
	case opening != "/*":
		return len(opening)
	}
	end := len(opening)
	for depth := 1; depth > 0 && end < len(query); {
		switch query[end:min(end+2, len(query))] {
		case "/*":
			depth, end = depth+1, end+2
		case "*/":
			depth, end = depth-1, end+2
		default:
			end++
		}
	}
	return end
}

// IsWordByte says whether b may be a part of a keyword, a bare name or a number.
func IsWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b == '$' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

// NumberPlaceholders turns each ? of a query into PostgreSQL's $1, $2 and so on, and
// ?? into the operator ?. It also gives the offset that each placeholder had.
func NumberPlaceholders(query string) (numbered string, places []int) {
	text := make([]byte, 0, len(query)+len(query)/2)
	for i := 0; i < len(query); {
		end := i + PostgresOpaque(query[i:])
		switch {
		case end > i:
		case strings.HasPrefix(query[i:], "??"):
			i, end = i+1, i+2
		case query[i] == '?':
			places = append(places, i)
			text = strconv.AppendInt(append(text, " $"...), int64(len(places)), 10) // the blanks keep it out of a word
			text = append(text, ' ')
			i, end = i+1, i+1
		default:
			for end++; end < len(query) && IsWordByte(query[i]) && IsWordByte(query[end]); {
				end++
			}
		}
		text, i = append(text, query[i:end]...), end
	}
	return string(text), places
}
