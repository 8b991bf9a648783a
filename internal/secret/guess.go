package secret

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Stars stands for a password that was only guessed to be one.
const Stars = "***"

// The patterns are compiled when first needed, to keep a command's start quick.
var (
	passwordName = lazyPattern(`(?i)passw|passphrase|pwd|(^|[_-]|db)(pass|pw)$|secret|token|credential|(api|private)[_-]?key|authorization|パスワード`)
	// Each of these keeps its first and its second group.
	passwordsInText = [...]func() *regexp.Regexp{
		lazyPattern(`(://[^/:@\s]*:)\S*(@)`),
		lazyPattern(`(\b\w+:)[^\s/]+(@(?:tcp|unix)\()`),
		lazyPattern(`(?i)(\bBearer\s+|\bAuthorization\\?"?:\s*\\?"?\w+\s+|\bIDENTIFIED BY\s+)` + passwordWord),
		lazyPattern(`(?i)((?:passw(?:or)?d|pwd|secret|token|api[_-]?key)\w*\\?"?\s*(?:=|":)\s*|\b(?:password|x-[\w-]*(?:key|token)): *)` + passwordWord),
		lazyPattern(`(\b(?:mysql|mariadb)[\w-]* (?:[^\n]* )?-p|\bcurl (?:[^\n]* )?(?:-u|--user) *[^\s:]+:)` + passwordWord),
	}
)

const passwordWord = `(?:\\?"[^"]*"|'[^']*'|[^\s&;,"']+)()`

func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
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
	return len(name) < longestName && passwordName().MatchString(name)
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
		text = pattern().ReplaceAllStringFunc(text, func(match string) string { return maskBetween(pattern(), match) })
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
	if strings.HasPrefix(strings.TrimLeft(match[len(groups[1]):], `\"'`), PlaceholderStart) {
		return match
	}
	return groups[1] + Stars + groups[2]
}
