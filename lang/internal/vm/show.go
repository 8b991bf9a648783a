package vm

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bose-workflow/bose/lang/internal/value"
)

const (
	maxShown = 300 // about so many bytes of a value
	maskText = "***"
)

// The patterns are compiled when first needed, to keep a command's start quick.
var (
	secretName = lazyPattern(`(?i)passw|passphrase|pwd|(^|_)pass$|secret|token|credential|api_?key|authorization`)
	// Each of these keeps its first and its second group.
	secretInURL  = lazyPattern(`(://[^/:@\s]*:)\S*(@)`)
	secretInText = lazyPattern(`(?i)((?:passw(?:or)?d|pwd|secret|token|api_?key)\w*\\?"?\s*(?:=|":)\s*|\bBearer\s+)(?:\\?"[^"]*"|'[^']*'|[^\s&;,"']+)()`)
	plainKey     = lazyPattern(`^\w+$`)
)

func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// mask hides what looks like a password in a text.
func mask(text string) string {
	const kept = "${1}" + maskText + "${2}"
	return secretInText().ReplaceAllString(secretInURL().ReplaceAllString(text, kept), kept)
}

// A maskedError is an error whose message is bounded, and shows no password.
type maskedError struct{ cause error }

func (e maskedError) Unwrap() error { return e.cause }

func (e maskedError) Error() string {
	const maxMessage = 16 << 10
	return maskAndClip(e.cause.Error(), maxMessage)
}

// maskAndClip masks well beyond the cut, so that the cut halves no password.
func maskAndClip(text string, limit int) string {
	text = mask(text[:min(len(text), 2*limit+1024)])
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "..."
}

// show writes v as SPL would, clipped when long and with passwords masked.
func show(v value.Value) string { return showNamed("", v) }

func showNamed(name string, v value.Value) string {
	var s shower
	s.named(name, v)
	return s.String()
}

type shower struct {
	strings.Builder
	open []*value.Table // those whose entries are being written
}

func (s *shower) named(name string, v value.Value) {
	switch kind := v.Kind(); {
	case kind == value.KindUndef:
		s.WriteString("undef")
	case len(name) < maxShown && secretName().MatchString(name):
		s.WriteString(maskText)
	case kind == value.KindText:
		s.text(v.Text())
	case kind == value.KindFunc && v.Func().Code.Name == "function":
		s.WriteString("function")
	case kind == value.KindFunc:
		s.WriteString("function " + v.Func().Code.Name)
	case kind == value.KindTable:
		s.table(v.Table())
	default:
		s.WriteString(maskAndClip(v.Text(), maxShown))
	}
}

func (s *shower) text(text string) {
	s.WriteString(strconv.Quote(maskAndClip(text, max(maxShown-s.Len(), 20))))
}

func (s *shower) table(table *value.Table) {
	if scalar := table.Scalar(); scalar.Defined() {
		s.named("", scalar)
		s.WriteByte(' ')
	} else if class := table.ClassName(); class != "" {
		s.WriteString(class + " ")
	}
	for _, outer := range s.open {
		if outer == table {
			s.WriteString("[...]")
			return
		}
	}
	s.open = append(s.open, table)
	s.WriteByte('[')
	s.entries(table)
	s.WriteByte(']')
	s.open = s.open[:len(s.open)-1]
}

func (s *shower) entries(table *value.Table) {
	position := int64(0)
	for key, v := range table.All() {
		if position > 0 {
			s.WriteString(", ")
		}
		if s.Len() > maxShown {
			s.WriteString("... " + strconv.FormatInt(int64(table.Len())-position, 10) + " more")
			return
		}
		switch name := key.Text(); {
		case key.IsInt() && key.RawInt() == position:
		case len(name) < maxShown && plainKey().MatchString(name):
			s.WriteString(name + ": ")
		default:
			s.text(name)
			s.WriteString(" => ")
		}
		s.named(key.Text(), v)
		position++
	}
}
