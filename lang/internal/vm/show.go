package vm

import (
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxShown is about how many bytes of a value are shown.
const maxShown = 300

var plainKey = lazyPattern(`^\w+$`)

// show writes v as SPL would, clipped when long and with passwords masked.
func show(v value.Value) string { return secrets(nil).show("", v) }

func (s secrets) show(name string, v value.Value) string {
	out := shower{secrets: s}
	out.named(name, v)
	return out.String()
}

type shower struct {
	strings.Builder
	secrets secrets
	open    []*value.Table // those whose entries are being written
}

func (s *shower) named(name string, v value.Value) {
	switch kind := v.Kind(); {
	case v.IsNull():
		s.WriteString("null")
	case kind == value.KindUndef:
		s.WriteString("undef")
	case v.IsSecret():
		s.text(v.Text())
	case isSecretName(name):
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
		s.WriteString(s.secrets.mask(v.Text(), maxShown))
	}
}

func (s *shower) text(text string) {
	s.WriteString(strconv.Quote(s.secrets.mask(text, max(maxShown-s.Len(), 20))))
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
