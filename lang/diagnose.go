package lang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/check"
	"github.com/bose-workflow/bose/lang/internal/format"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A Diagnostic is a compile error or warning.
type Diagnostic struct {
	File         string
	Line, Column int // from 1; Column counts characters
	Message      string
	// Excerpt is two indented lines: the source, and a caret under the place.
	Excerpt string
	// Warning is false for an error.
	Warning bool
	// Next is the script's next error, in the error of [Compile].
	Next *Diagnostic
}

// Error gives the place, the message and the excerpt, and then those of each Next.
func (d *Diagnostic) Error() string {
	text := fmt.Sprintf("%s:%d:%d: %s\n%s", d.File, d.Line, d.Column, d.Message, d.Excerpt)
	if d.Next != nil {
		text += "\n" + d.Next.Error()
	}
	return text
}

func diagnostic(e *syntax.Error) *Diagnostic {
	return &Diagnostic{File: e.File, Line: e.Line, Column: e.Column, Message: e.Msg, Excerpt: e.Excerpt}
}

// diagnostics gives errors or warnings in the order of their places, each once.
func diagnostics(found []*syntax.Error, warning bool) []*Diagnostic {
	var list []*Diagnostic
	for _, e := range found {
		d := diagnostic(e)
		d.Warning, list = warning, append(list, d)
	}
	slices.SortStableFunc(list, comparePlaces)
	return slices.CompactFunc(list, func(a, b *Diagnostic) bool { return *a == *b }) // a macro may repeat its argument
}

func comparePlaces(a, b *Diagnostic) int {
	return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
}

// A CallSite is a call of a built-in as the script has written it, for [Options.CheckCall].
// Its Function names the built-in. Its methods take the name of a parameter or an option:
// Text and Texts give an argument that is a literal, MayHave says whether one may be given,
// and Refuse and Warn report a mistake in one.
type CallSite = check.Call

// Diagnose gives all the errors and warnings of a script, in the order of their places.
// It makes the checks of [Options.Check], whether or not that is set.
func Diagnose(name string, src []byte, options Options) []*Diagnostic {
	options.Check = true
	result := options.compile(name, src)
	all := append(diagnostics(result.Errors, false), diagnostics(result.Warnings, true)...)
	slices.SortStableFunc(all, comparePlaces)
	return all
}

// Format lays a script out in the one style of bose fmt. Only white space changes, so
// it compiles to the same code. The text keeps its encoding and its kind of line end.
// Files that it loads are not read. The error for a fault in the text is a [*Diagnostic].
func Format(name string, src []byte, options Options) ([]byte, error) {
	formatted, err := format.Source(name, string(src), options.compiler().Syntax)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, diagnostic(fault)
	}
	if err != nil {
		return nil, err
	}
	return []byte(formatted), nil
}
