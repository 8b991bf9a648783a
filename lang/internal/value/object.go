package value

import "strings"

// extra holds what few tables have.
type extra struct {
	scalar  Value
	parent  *Table
	name    string
	statics *Table
	pages   *Pages // of an unread or a paged table
}

func (t *Table) more() *extra {
	t.Stored().Open()
	if t.extra == nil {
		t.extra = &extra{}
	}
	return t.extra
}

// hasExtra opens t, which may be nil, and reports whether it has any of that.
func (t *Table) hasExtra() bool {
	return t != nil && t.extra != nil && (t.presence == whole || t.opensExtra())
}

func (t *Table) opensExtra() bool {
	t.Stored().Open()
	return t.extra != nil
}

// NewObject makes a class, or with no name an instance. parent may be nil.
func NewObject(name string, parent *Table) *Table {
	// One allocation serves both parts.
	both := &struct {
		Table
		more extra
	}{Table{flags: Object}, extra{name: name, parent: parent}}
	both.extra = &both.more
	return &both.Table
}

// NewScope makes a table for variables, inside outer, which may be nil.
func NewScope(outer *Table) *Table {
	scope := NewTable()
	if outer != nil {
		scope.SetParent(outer)
	}
	return scope
}

// Scalar gives the number, text or function that t holds beside its entries.
func (t *Table) Scalar() Value {
	if !t.hasExtra() {
		return Undef
	}
	return t.extra.scalar
}

// SetScalar gives t the scalar part of v.
func (t *Table) SetScalar(v Value) {
	v = v.Scalar()
	if t.hasExtra() || !v.IsZero() || t.Has(Placeholder) && v.IsNull() {
		t.more().scalar = v
	}
}

// Parent gives an instance's class, a class's parent or a scope's outer scope.
func (t *Table) Parent() *Table {
	if !t.hasExtra() {
		return nil
	}
	return t.extra.parent
}

// SetParent sets what [Table.Parent] gives. The caller must rule out a cycle.
func (t *Table) SetParent(parent *Table) { t.more().parent = parent }

// Name gives the name of a class, and "" for any other table.
func (t *Table) Name() string {
	if !t.hasExtra() {
		return ""
	}
	return t.extra.name
}

// SetName makes t a class of that name.
func (t *Table) SetName(name string) { t.more().name = name }

// ClassName gives the name of t's class, or t's own if it is a class.
func (t *Table) ClassName() string {
	for t != nil && t.Name() == "" {
		t = t.Parent()
	}
	return t.Name()
}

// Inherits reports whether t is class, or descends from it.
func (t *Table) Inherits(class *Table) bool {
	for ; t != nil; t = t.Parent() {
		if t == class {
			return true
		}
	}
	return false
}

// Lookup finds key in t or its ancestors. owner is nil if none has it.
func (t *Table) Lookup(key Value) (v Value, owner *Table) {
	key = Key(key)
	for ; t != nil; t = t.Parent() {
		if p := t.pages(); p != nil {
			if v, found := p.get(key); found {
				return v, t
			}
		} else if i := t.find(key); i >= 0 {
			return t.vals[i], t
		}
	}
	return Undef, nil
}

// Assign writes a member as a script does: in t, unless an ancestor has it as
// a static member. It reports whether it added an entry.
func (t *Table) Assign(key, v Value) (added bool) {
	if t.Parent() != nil {
		if _, owner := t.Lookup(key); owner.IsStatic(key) {
			t = owner
		}
	}
	return t.Set(key, v)
}

// Statics gives a table whose keys are t's static members, or nil.
func (t *Table) Statics() *Table {
	if !t.hasExtra() {
		return nil
	}
	return t.extra.statics
}

// IsStatic reports whether t declares key as a static member.
func (t *Table) IsStatic(key Value) bool {
	_, found := t.Statics().Get(key)
	return found
}

// MakeStatic declares key as a static member of t.
func (t *Table) MakeStatic(key Value) {
	if t.more().statics == nil {
		t.extra.statics = NewTable()
	}
	t.extra.statics.Set(key, Undef)
}

// text is the scalar part's, or an object's chain of classes.
func (t *Table) text() string {
	if scalar := t.Scalar(); scalar.Defined() || !t.Has(Object) {
		return scalar.Text()
	}
	words := []string{"object"}
	for ; t != nil; t = t.Parent() {
		if t.Name() != "" {
			words = append(words, t.Name())
		}
	}
	return "[" + strings.Join(words, " ") + "]"
}

// IsPlainContainer reports whether v is a container with no text or number of its own.
func IsPlainContainer(v Value) bool {
	return v.Table() != nil && !v.Table().Has(Object) && !v.Scalar().Defined()
}
