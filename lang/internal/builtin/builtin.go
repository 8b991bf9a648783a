// Package builtin is the convention between the VM and the functions written
// in Go that scripts call. It says what a built-in receives and how it
// answers; it implements none, and does not run scripts.
//
// A built-in answers with a value, or with an error that is one of:
//   - an [*Exception], which the script can catch;
//   - [ErrWait], [ErrYield], or what [Call.Callback] gave;
//   - anything else: a runtime error, which the VM prefixes with the
//     built-in's name. Once the context is done, any error counts as that.
package builtin

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// Func is one built-in function.
type Func struct {
	// Usage is the name, the positional parameters and then the options:
	// "f(required, optional?, repeated..., option:)".
	Usage string
	// Help says in one line what the function does.
	Help string
	// Name and Description are filled in from Usage by [NewLibrary]. A function
	// with a Name and no Usage takes any arguments.
	Name        string
	Description *Description

	Run func(c *Call) (value.Value, error)
	// Step carries on after [Call.Callback]. It gets the state given there and
	// what the script function returned, and answers as Run does. c has no
	// arguments. The state may have been through a snapshot, so its layout is
	// a stored format.
	Step func(c *Call, state, result value.Value) (value.Value, error)
	// Effect marks a function that acts on the world outside the machine. The
	// VM tells the host before each call.
	Effect bool
	// Input marks one that only reads from there. That may block, or empty a pipe.
	Input bool
	// SeesScope marks a function that runs text in its caller's scope.
	SeesScope bool
	// KeepsSecret says whether an option, or with "" the positional arguments,
	// may arrive as references to secrets. If it is nil, the VM reads them all.
	KeepsSecret func(option string) bool
}

// Class describes a built-in exception class.
type Class struct {
	Name string
	// Unstoppable keeps `catch Exception:` from catching it.
	Unstoppable bool
}

// Global describes a built-in variable.
type Global struct {
	Name string
	// Make runs when a machine first uses the name. The machine keeps the
	// value, in its snapshots too.
	Make func(host *Host) value.Value
}

// Codec restores one type of native value.
type Codec struct {
	// TypeName is what the values' TypeName method gives.
	TypeName string
	// Saves is how many values Save always gives. If it is not 0, the VM refuses any other number.
	Saves int
	// Restore gets what Save gave. It must check it, as the snapshot may be
	// damaged, and must not act on the outside world: connect on first use.
	Restore func(host *Host, saved []value.Value) (value.Native, error)
}

// Module is a set of definitions.
type Module struct {
	// Throws, if set, names a class that the module defines. Each error of its
	// Funcs becomes an exception of that class, as by [Throwing].
	Throws  string
	Funcs   []Func
	Classes []Class
	Globals []Global
	Codecs  []Codec
}

// Library is modules indexed by name. It never changes, so all machines and
// goroutines can share one.
type Library struct {
	Funcs   map[string]*Func
	Classes map[string]*Class
	Globals map[string]*Global
	Codecs  map[string]*Codec
}

// NewLibrary indexes modules. A later definition hides an earlier one.
func NewLibrary(modules ...Module) *Library {
	l := &Library{map[string]*Func{}, map[string]*Class{}, map[string]*Global{}, map[string]*Codec{}}
	for _, m := range modules {
		if m.Throws != "" {
			l.Classes[m.Throws] = &Class{Name: m.Throws}
		}
		for _, f := range m.Funcs {
			if f.Usage != "" {
				f.Description = describe(f.Usage, f.Help)
				f.Name = f.Description.Name
			}
			if m.Throws != "" {
				f.Run = Throwing(m.Throws, f.Run)
			}
			l.Funcs[f.Name] = &f
		}
		for _, class := range m.Classes {
			l.Classes[class.Name] = &class
		}
		for _, global := range m.Globals {
			l.Globals[global.Name] = &global
		}
		for _, codec := range m.Codecs {
			l.Codecs[codec.TypeName] = &codec
		}
	}
	return l
}

// Has reports whether there is a function, a class or a variable of that name.
func (l *Library) Has(name string) bool {
	return l.Funcs[name] != nil || l.Classes[name] != nil || l.Globals[name] != nil
}

// Names lists the functions, classes and variables, sorted.
func (l *Library) Names() []string {
	names := slices.Collect(maps.Keys(l.Funcs))
	names = slices.AppendSeq(names, maps.Keys(l.Classes))
	names = slices.AppendSeq(names, maps.Keys(l.Globals))
	slices.Sort(names)
	return names
}

// Getter is a native value with members: n.key and n[key].
type Getter interface {
	// Get reports found as false for a member that does not exist. Then n[key]
	// is undef, `declared` is false, and n.key is a runtime error, unless n is
	// also a [Lister]. c has no arguments, and cannot wait or call back.
	Get(c *Call, key value.Value) (v value.Value, found bool, err error)
}

// Setter is a native value whose members can be assigned and deleted.
type Setter interface {
	Set(c *Call, key, v value.Value) error
	Delete(c *Call, key value.Value) error
}

// Lister is a native value that is an open collection, as environ is. It
// serves foreach, elementsof, next and prev.
type Lister interface {
	List(c *Call) (*value.Table, error)
}

// Resource is something outside the heap that a machine holds open.
type Resource interface {
	// BeforeWait runs each time a script is about to wait, whether or not a
	// snapshot follows. An error refuses the wait, as a runtime error.
	BeforeWait() error
	// Close runs when the machine is closed.
	Close() error
}
