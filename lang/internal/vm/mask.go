package vm

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const maskText = "***"

// The patterns are compiled when first needed, to keep a command's start quick.
var (
	secretName = lazyPattern(`(?i)passw|passphrase|pwd|(^|[_-]|db)(pass|pw)$|secret|token|credential|(api|private)[_-]?key|authorization|パスワード`)
	// Each of these keeps its first and its second group.
	secretsInText = [...]func() *regexp.Regexp{
		lazyPattern(`(://[^/:@\s]*:)\S*(@)`),
		lazyPattern(`(\b\w+:)[^\s/]+(@(?:tcp|unix)\()`),
		lazyPattern(`(?i)(\bBearer\s+|\bAuthorization\\?"?:\s*\\?"?\w+\s+|\bIDENTIFIED BY\s+)` + secretWord),
		lazyPattern(`(?i)((?:passw(?:or)?d|pwd|secret|token|api[_-]?key)\w*\\?"?\s*(?:=|":)\s*|\b(?:password|x-[\w-]*(?:key|token)): *)` + secretWord),
		lazyPattern(`(\b(?:mysql|mariadb)[\w-]* (?:[^\n]* )?-p|\bcurl (?:[^\n]* )?(?:-u|--user) *[^\s:]+:)` + secretWord),
	}
)

const secretWord = `(?:\\?"[^"]*"|'[^']*'|[^\s&;,"']+)()`

func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// Bounds on the secrets that are looked for in other texts. A shorter one would be found in ordinary words.
const (
	shortestSecret = 4
	longestSecret  = 8 << 10
	maxSecrets     = 64
)

// secrets are the texts found under secret names, the longest first. They are
// masked wherever else they turn up: in a message, a command line or a copy.
type secrets []string

func isSecretName(name string) bool { return len(name) < maxShown && secretName().MatchString(name) }

// search adds the secrets in a variable, and in the first entries beneath it, the nearest first.
func (s *secrets) search(name string, v value.Value) {
	const maxEntries = 64
	type entry struct{ key, v value.Value }
	entries := []entry{{value.Text(name), v}}
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		if !e.key.IsInt() && isSecretName(e.key.Text()) && !e.v.IsSecret() {
			s.add(e.v.Scalar().Text())
		}
		for key, member := range e.v.Table().All() {
			if len(entries) == maxEntries {
				break
			}
			entries = append(entries, entry{key, member})
		}
	}
}

func (s *secrets) add(text string) {
	if len(text) < shortestSecret || len(text) > longestSecret {
		return
	}
	quoted := strconv.Quote(text) // as messages give it
	for _, form := range []string{text, quoted[1 : len(quoted)-1]} {
		if len(*s) < maxSecrets && !slices.Contains(*s, form) {
			*s = append(*s, form)
		}
	}
	slices.SortStableFunc(*s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// mask hides the secrets, and whatever looks like a password, and clips the
// text. It masks well beyond the cut, so that the cut halves no password.
func (s secrets) mask(text string, limit int) string {
	window := 2*limit + 1024
	for _, known := range s {
		text = strings.ReplaceAll(text[:min(len(text), window+len(known))], known, maskText)
	}
	text = text[:min(len(text), window)]
	for _, pattern := range secretsInText {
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

// maskBetween masks what stands between the two groups of a match, unless that
// is only the name of a secret.
func maskBetween(pattern *regexp.Regexp, match string) string {
	groups := pattern.FindStringSubmatch(match)
	if groups == nil { // the pattern looked at what stands around the match
		return maskText
	}
	if strings.HasPrefix(strings.TrimLeft(match[len(groups[1]):], `\"'`), secret.PlaceholderStart) {
		return match
	}
	return groups[1] + maskText + groups[2]
}

// A maskedError is an error whose message is bounded, and shows no password.
type maskedError struct {
	cause   error
	secrets secrets
}

func (e maskedError) Unwrap() error { return e.cause }

func (e maskedError) Error() string {
	const maxMessage = 16 << 10
	return e.secrets.mask(e.cause.Error(), maxMessage)
}
