package secret

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/lazy"
)

// Stars stands for a password that was only guessed to be one.
const Stars = "***"

var (
	passwordName = guess(`(?i)passw|passphrase|pwd|(^|[_-]|db)(pass|pw)$|secret|token|credential|(api|private)[_-]?key|authorization|パスワード`,
		"pass", "pw", "secret", "token", "credential", "key", "authorization")
	// Each of these keeps its first and its second group.
	passwordsInText = [...]pattern{
		guess(`(://[^/:@\s]*:)\S*(@)`, "@"),
		guess(`(\b\w+:)[^\s/]+(@(?:tcp|unix)\()`, "@"),
		guess(`(?i)(\bBearer\s+|\bAuthorization\\?"?:\s*\\?"?\w+\s+|\bIDENTIFIED BY\s+)`+passwordWord, "bearer", "authorization", "identified"),
		guess(`(?i)((?:passw(?:or)?d|pwd|secret|token|api[_-]?key)\w*\\?"?\s*(?:=|":)\s*|\b(?:password|x-[\w-]*(?:key|token)): *)`+passwordWord, "passw", "pwd", "secret", "token", "key"),
		guess(`(\b(?:mysql|mariadb)[\w-]* (?:[^\n]* )?-p|\bcurl (?:[^\n]* )?(?:-u|--user) *[^\s:]+:)`+passwordWord, "mysql", "mariadb", "curl"),
	}
)

const passwordWord = `(?:\\?"[^"]*"|'[^']*'|[^\s&;,"']+)()`

// A pattern is a regular expression, with words of which each ASCII match has one. Looking for those is far quicker.
type pattern struct {
	compiled func() *regexp.Regexp
	words    []string // in lower case
}

func guess(source string, words ...string) pattern { return pattern{lazy.Regexp(source), words} }

func (p pattern) mayMatch(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(p.words, func(word string) bool { return strings.Contains(lower, word) }) ||
		strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// Bounds on the guesses. A shorter one would be found in ordinary words.
const (
	shortestGuess = 4
	longestGuess  = 8 << 10
	maxGuesses    = 64
)

// IsPasswordName reports whether a variable or a key of that name is likely to hold a password.
func IsPasswordName(name string) bool {
	const longestName = 300
	return len(name) < longestName && passwordName.mayMatch(name) && passwordName.compiled().MatchString(name)
}

// AddGuess takes in a text that was found under a password's name, and not through secret().
// It has no name of a secret, so [Stars] takes its place.
func (m *Mask) AddGuess(text string) {
	if len(text) < shortestGuess || len(text) > longestGuess {
		return
	}
	quoted := strconv.Quote(text) // as messages give it
	for _, form := range []string{text, quoted[1 : len(quoted)-1]} {
		if len(*m) < maxGuesses {
			m.addOnce(Form{Text: []byte(form)})
		}
	}
}

// Clip masks m's values and whatever looks like a password, and cuts the text to
// limit bytes. It masks well beyond the cut, so that the cut halves no password.
func (m Mask) Clip(text string, limit int) string {
	window := 2*limit + 1024
	read := min(len(text), window+longestGuess)
	text = string(m.Piece([]byte(text[:read]), read < len(text)))
	text = text[:min(len(text), window)]
	for _, pattern := range passwordsInText {
		if pattern.mayMatch(text) {
			text = pattern.compiled().ReplaceAllStringFunc(text, func(match string) string { return maskBetween(pattern.compiled(), match) })
		}
	}
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "..."
}

// ClipError gives err with its message passed through [Mask.Clip].
func (m Mask) ClipError(err error, limit int) error {
	return maskedError{err, m.Clip(err.Error(), limit)}
}

// maskBetween masks what stands between the two groups of a match, unless that
// is only the name of a secret.
func maskBetween(pattern *regexp.Regexp, match string) string {
	groups := pattern.FindStringSubmatch(match)
	if groups == nil { // the pattern looked at what stands around the match
		return Stars
	}
	if strings.HasPrefix(strings.TrimLeft(match[len(groups[1]):], `\"'`), placeholderStart) {
		return match
	}
	return groups[1] + Stars + groups[2]
}
