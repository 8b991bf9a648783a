// Package display writes values for people to read, in messages and lists of variables.
package display

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxShown is about how many bytes of a value are shown.
const maxShown = 300

// maxSearched is more of a text than a mask looks at, to show that much of it.
const maxSearched = 16 << 10

// Value writes v as SPL would, clipped when long and with passwords masked.
func Value(v value.Value) string { return Variable("", v, nil) }

// Variable is like [Value]. It also hides v if name is a password's, and masks what mask holds.
func Variable(name string, v value.Value, mask secret.Mask) string {
	out := printer{mask: mask}
	out.named(name, v)
	return out.String()
}

// FindPasswords adds to mask the texts under passwords' names in a variable,
// and in the first entries beneath it, the nearest first.
func FindPasswords(mask *secret.Mask, name string, v value.Value) {
	const maxEntries = 64
	type entry struct{ key, v value.Value }
	entries := []entry{{value.Text(name), v}}
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		if !e.key.IsInt() && secret.IsPasswordName(e.key.Text()) && !e.v.IsSecret() {
			mask.AddGuess(e.v.Scalar().Text())
		}
		for key, member := range e.v.Table().All() {
			if len(entries) == maxEntries {
				break
			}
			entries = append(entries, entry{key, member})
		}
	}
}

func isWord(key string) bool {
	return key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

type printer struct {
	strings.Builder
	mask secret.Mask
	open []*value.Table // those whose entries are being written
}

func (p *printer) named(name string, v value.Value) {
	switch kind := v.Kind(); {
	case v.IsNull():
		p.WriteString("null")
	case kind == value.KindUndef:
		p.WriteString("undef")
	case v.IsSecret():
		p.text(v.Text())
	case secret.IsPasswordName(name):
		p.WriteString(secret.Stars)
	case kind == value.KindText:
		p.text(v.TextStart(maxSearched))
	case kind == value.KindFunc && v.Func().Code.Name == "function":
		p.WriteString("function")
	case kind == value.KindFunc:
		p.WriteString("function " + v.Func().Code.Name)
	case kind == value.KindTable:
		p.table(v.Table())
	default:
		p.WriteString(p.mask.Clip(v.Text(), maxShown))
	}
}

func (p *printer) text(text string) {
	p.WriteString(strconv.Quote(p.mask.Clip(text, max(maxShown-p.Len(), 20))))
}

func (p *printer) table(table *value.Table) {
	if scalar := table.Scalar(); scalar.Defined() {
		p.named("", scalar)
		p.WriteByte(' ')
	} else if class := table.ClassName(); class != "" {
		p.WriteString(class + " ")
	}
	if slices.Contains(p.open, table) {
		p.WriteString("[...]")
		return
	}
	p.open = append(p.open, table)
	p.WriteByte('[')
	p.entries(table)
	p.WriteByte(']')
	p.open = p.open[:len(p.open)-1]
}

func (p *printer) entries(table *value.Table) {
	position := int64(0)
	for key, v := range table.All() {
		if position > 0 {
			p.WriteString(", ")
		}
		if p.Len() > maxShown {
			p.WriteString("... " + strconv.FormatInt(int64(table.Len())-position, 10) + " more")
			return
		}
		switch name := key.Text(); {
		case key.IsInt() && key.RawInt() == position:
		case len(name) < maxShown && isWord(name):
			p.WriteString(name + ": ")
		default:
			p.text(name)
			p.WriteString(" => ")
		}
		p.named(key.Text(), v)
		position++
	}
}
