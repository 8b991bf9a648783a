package value

import "unsafe"

// Native is a value that a module implements, such as an SQL handle. It must
// be a pointer, which is its identity. Package builtin lists the further
// interfaces that give it members.
type Native interface {
	// TypeName names the codec that restores the value. It is stored.
	TypeName() string
	// Text is the value as a script sees it in a string, and as dumps show
	// it. It never holds a password.
	Text() string
	// Save gives what the codec needs to make the value again: scalars, and
	// other natives, which keep their identity and must form no cycle.
	Save() ([]Value, error)
}

// Sizer is a [Native] that holds enough memory to count against the limit.
type Sizer interface {
	// Size gives the bytes that the value holds, and another native that it
	// keeps alive (as a node does its document), or nil.
	Size() (bytes int, holds Native)
}

// Condition is a [Native] that can be false. Any other is true.
type Condition interface{ Truth() bool }

// NewNative wraps n.
func NewNative(n Native) Value { return tagged(KindNative, unsafe.Pointer(&n)) }

// Native gives v's host value, or nil.
func (v Value) Native() Native {
	if v.is(KindNative) {
		return *(*Native)(v.ptr)
	}
	return nil
}
