package upgrade

import (
	"hash/maphash"
	"reflect"

	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A fingerprint identifies a piece of a tree, wherever it stands and however it is laid out.
type fingerprint uint64

var seed = maphash.MakeSeed()

func combine[T comparable](a fingerprint, b T) fingerprint {
	type pair struct {
		a fingerprint
		b T
	}
	return fingerprint(maphash.Comparable(seed, pair{a, b}))
}

// A fingerprinter gives fingerprints under one spelling of the script's names.
// It leaves out the bodies of functions, so that a statement stays the same when
// a closure in it changes.
type fingerprinter struct {
	// spell gives the word for a name, which is the same for a name and its new one.
	spell func(name string) string
	// anyText makes all literal texts alike.
	anyText bool
	known   map[syntax.Node]fingerprint
}

func newFingerprinter(spell func(string) string) *fingerprinter {
	return &fingerprinter{spell: spell, known: map[syntax.Node]fingerprint{}}
}

// reworded gives fingerprints that stay the same when only a text is reworded.
func (p *fingerprinter) reworded() *fingerprinter {
	loose := newFingerprinter(p.spell)
	loose.anyText = true
	return loose
}

func (p *fingerprinter) of(n syntax.Node) fingerprint {
	if n == nil {
		return 0
	}
	if sum, known := p.known[n]; known {
		return sum
	}
	sum := combine(0, reflect.TypeOf(n))
	switch n := n.(type) {
	case *syntax.Ident:
		sum = combine(sum, p.spell(n.Name))
	case *syntax.StringLit:
		if !p.anyText {
			sum = combine(sum, n.Value)
		}
	case *syntax.VarDecl:
		sum = combine(combine(sum, p.spell(n.Name)), p.of(n.Value))
	case *syntax.FuncLit:
		sum = combine(sum, p.spell(n.Name))
	case *syntax.ObjectDecl:
		sum = combine(sum, p.spell(n.Name))
	default:
		sum = p.fields(sum, reflect.ValueOf(n).Elem())
	}
	p.known[n] = sum
	return sum
}

// fields goes by reflection, so that a new kind of node or field cannot be overlooked.
func (p *fingerprinter) fields(sum fingerprint, v reflect.Value) fingerprint {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if v.IsNil() {
			return combine(sum, 0)
		}
		return combine(sum, p.of(v.Interface().(syntax.Node)))
	case reflect.Slice:
		for i := range v.Len() {
			sum = p.fields(sum, v.Index(i))
		}
		return combine(sum, v.Len())
	case reflect.Struct:
		if v.Type() != reflect.TypeFor[syntax.Pos]() {
			for i := range v.NumField() {
				sum = p.fields(sum, v.Field(i))
			}
		}
		return sum
	}
	return combine(sum, v.Interface())
}

// whole gives the fingerprint of a function's or an object's body.
func (p *fingerprinter) whole(definition syntax.Node) fingerprint {
	var sum fingerprint
	eachChild(definition, func(child syntax.Node) { sum = combine(sum, p.of(child)) })
	return sum
}

// head gives the fingerprint of a node, without the body of a loop or a try.
func (p *fingerprinter) head(n syntax.Node) fingerprint {
	switch n := n.(type) {
	case *syntax.Foreach:
		return combine(combine(p.of(n.Var), p.of(n.List)), n.Values)
	case *syntax.Loop:
		return combine(p.of(n.Test), "loop")
	case *syntax.Try:
		return combine(0, "try")
	}
	return p.of(n)
}

// eachChild visits the children of n in source order.
func eachChild(n syntax.Node, visit func(syntax.Node)) {
	syntax.Walk(n, func(child syntax.Node) bool {
		if child != n {
			visit(child)
		}
		return child == n
	})
}
