package builtin

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// Call is one call of a built-in. It and its Args are valid only until the
// built-in returns.
type Call struct {
	Machine
	// Context ends when the script's time is up.
	Context context.Context
	// Name is the name by which the built-in was called.
	Name string
	Args []value.Value
	// Named holds the named arguments in order. It is nil, which reads as an
	// empty table, when there are none.
	Named *value.Table
}

// Machine is what the VM offers a built-in.
type Machine interface {
	// Host gives the host's services.
	Host() *Host
	// Alloc counts bytes that the built-in allocates, and fails if they pass
	// the memory limit. Call it before or while building anything whose size
	// the script controls; see value.TableSize and value.EntrySize. The VM
	// itself counts and checks the result, if that is a text or a flat table.
	Alloc(bytes int) error
	// AllocText is Alloc for one text, which must also fit the string limit.
	AllocText(length int) error
	// MaxText is the string limit in bytes, for bounding a read.
	MaxText() int
	// Cursor finds characters in texts.
	Cursor() *value.Cursor
	// State gives a table that the machine keeps for a module, in its
	// snapshots too. It starts empty.
	State(name string) *value.Table
	// Hold makes the machine tell r of waits and close it at the end.
	Hold(r Resource)
	// MayRead says, from the code alone, whether the script can read one of
	// these members of the built-in's result. With none, it says whether the
	// script can use the result as a whole. In doubt it says yes.
	MayRead(members ...string) bool
	// Secrets reads secrets for this call. The VM masks what it has read in the
	// call's error.
	Secrets() *secret.Reader
}

// Arg gives the positional argument i, or undef.
func (c *Call) Arg(i int) value.Value {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return value.Undef
}

// Option gives the named argument, or undef.
func (c *Call) Option(name string) value.Value { return c.Named.Field(name) }

// Member is a member of an exception.
type Member struct {
	Name  string
	Value value.Value
}

// Exception is the error by which a built-in throws.
type Exception struct {
	// Class names a built-in class. If it is empty, Value is thrown as it is.
	Class       string
	Description string
	Members     []Member
	Value       value.Value
}

func (e *Exception) Error() string { return e.Class + ": " + e.Description }

// Callback is the error by which a built-in calls a script function.
type Callback struct {
	State value.Value
	Func  value.Value
	Args  []value.Value
}

func (*Callback) Error() string { return "a built-in called back where it cannot" }

// Callback gives the answer that calls fn(args...), and then the built-in's
// Step with state and fn's result. fn may wait, so state must hold all that
// Step needs. An exception from fn ends the built-in.
func (c *Call) Callback(state, fn value.Value, args ...value.Value) (value.Value, error) {
	return value.Undef, &Callback{State: state, Func: fn, Args: args}
}

// The errors by which a built-in stops its task until the host resumes it.
var (
	// ErrWait suspends the task, if every [Resource] agrees.
	ErrWait = errors.New("a built-in waited where it cannot")
	// ErrYield is for a pause that no snapshot can fall into: resources are not asked.
	ErrYield = errors.New("a built-in yielded where it cannot")
)

// Host is what the program around a machine provides. The VM fills in
// Stdout, Stderr, Stdin, Now and Location when the host leaves them nil.
type Host struct {
	Stdout io.Writer
	// Stderr takes the lines of `debug` and `warning`.
	Stderr io.Writer
	// Stdin is also an io.ByteReader, so a line can be read without reading ahead.
	Stdin interface {
		io.Reader
		io.ByteReader
	}
	// Args is argv. When it is nil, argv is empty.
	Args     []string
	Now      func() time.Time
	Location *time.Location
	// Env holds NAME=value items that add to the program's own environment.
	Env []string
	// BeforeEnviron, if set, is called before the environment is read.
	BeforeEnviron func()
	// Dir is where relative paths start; "" is the working directory.
	Dir string
	// Databases holds the connections that sql_connect knows by name.
	Databases map[string]Database
	Mail      Mail
	// SecretDir holds a file for each secret that is not in the environment.
	SecretDir string
	// KeepsOutput says that the host stores what the script prints and holds.
	KeepsOutput bool
}

// Database is a named SQL connection: the two arguments of sql_connect.
type Database struct {
	// Driver is "sqlite", "postgres" or "mysql".
	Driver string
	// Source is a file's path, or a server's URL.
	Source string
}

// Mail says how send_mail delivers: by the Sendmail program, or else by SMTP.
type Mail struct {
	From     string
	Sendmail string
	Host     string
	Port     int
	User     string
	Password string
	TLS      string
	CA       string
}
