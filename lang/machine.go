package lang

import (
	"bufio"
	"io"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// Config says what a machine may use. The zero value is ready to use. None of
// it is saved in a snapshot.
type Config struct {
	// Stdout takes what write prints, and Stderr the lines of debug and
	// warning. Nil discards them. An error from Stdout is a runtime error.
	Stdout, Stderr io.Writer
	// Stdin is what read reads. Nil is empty.
	Stdin io.Reader
	// Args is argv.
	Args []string
	// Now and Location are the clock and the time zone; nil means the system's.
	Now      func() time.Time
	Location *time.Location
	// Env holds NAME=value items that scripts and their commands see on top of
	// the program's own environment.
	Env []string
	// Dir is where relative paths start; "" is the working directory.
	Dir string
	// Databases holds the connections that sql_connect knows by name.
	Databases map[string]Database
	Mail      Mail
	// SecretDir holds a file for each secret that is not in the environment.
	SecretDir string
	// KeepsOutput says that the host stores the output, or snapshots. Then write
	// prints only the name of a secret, and a value that comes back from a
	// program, a service or a database is masked.
	KeepsOutput bool

	Limits Limits
	// Budget, if set, is memory that this machine shares with others.
	Budget *Budget
	// Reserve, if set, stands in for Budget, for a host that divides the memory by its own
	// rules. It is told how many bytes past its first MiB the machine needs, whenever that
	// changes. It may wait before it allows more, and its error fails the running task.
	Reserve func(bytes int) error
	// Held visits the values that the host keeps for the script, so that they
	// count against the memory limit.
	Held func(visit func(Value))

	// Data is the host's own, for [Call.Data].
	Data any
	// BeforeEffect runs just before each action on the outside world: SQL,
	// HTTP, a command, mail or a change to a file. Its error stops the action,
	// as a runtime error.
	BeforeEffect func() error
	// BeforeInput is BeforeEffect for reading a file, a folder or standard input.
	BeforeInput func() error
	// BeforeEnviron, if set, is called each time that a script reads the environment.
	BeforeEnviron func()
	// Override is asked before each call of a built-in. If it gives a function,
	// that runs instead.
	Override func(name string) Func
	// BeforeCall, if set, is shown each call of a built-in, before Override is asked.
	BeforeCall func(*Call)
	// Coverage, if set, notes the statements that run.
	Coverage *Coverage
}

// A Database is a named SQL connection. Its Driver is "sqlite", "postgres" or "mysql", and
// its Source a file's path or a server's URL.
type Database = builtin.Database

// Mail says how send_mail delivers, as From: by the Sendmail program, or else
// by SMTP with Host, Port, User, Password and TLS.
type Mail = builtin.Mail

// Limits bound one machine. A field that is zero has its default.
type Limits struct {
	Text     int // bytes in one string: 64 MiB
	Memory   int // bytes of live data: 256 MiB
	Depth    int // calls in progress in one task: 10,000
	Snapshot int // bytes in a snapshot: 8 MiB
}

func (c *Config) forMachine() vm.Config {
	config := vm.Config{
		Host: builtin.Host{
			Stdout: c.Stdout, Stderr: c.Stderr, Args: c.Args, Now: c.Now, Location: c.Location,
			Env: c.Env, BeforeEnviron: c.BeforeEnviron, Dir: c.Dir, Databases: c.Databases, Mail: c.Mail, SecretDir: c.SecretDir, KeepsOutput: c.KeepsOutput,
		},
		Limits:       vm.Limits(c.Limits),
		Reserve:      c.Reserve,
		Data:         c.Data,
		BeforeEffect: c.BeforeEffect, BeforeInput: c.BeforeInput,
	}
	if c.Reserve == nil && c.Budget != nil {
		config.Reserve = c.Budget.newShare()
	}
	if c.Stdin != nil {
		config.Host.Stdin = bufio.NewReader(c.Stdin)
	}
	if held := c.Held; held != nil {
		config.Held = func(visit func(value.Value)) { held(func(v Value) { visit(v.v) }) }
	}
	if c.Coverage != nil {
		config.Reached = c.Coverage.note
	}
	if before := c.BeforeCall; before != nil {
		config.BeforeCall = func(call *builtin.Call) { before(&Call{call}) }
	}
	if override := c.Override; override != nil {
		config.Override = func(name string) *builtin.Func {
			if f := override(name); f != nil {
				return &builtin.Func{Name: name, Run: f.call}
			}
			return nil
		}
	}
	return config
}

// A Machine is the globals and the heap of one run of a program. The host
// keeps the list of its tasks, and decides which runs when.
type Machine vm.Machine

// NewMachine makes a machine for p. key is the host's name for the program,
// such as its version number: snapshots hold it in place of the bytecode.
func NewMachine(p *Program, key int64, config Config) *Machine {
	return (*Machine)(vm.New(p.code, key, config.forMachine()))
}

func (m *Machine) vm() *vm.Machine { return (*vm.Machine)(m) }

// Key is the key of the program whose functions a call by name runs.
func (m *Machine) Key() int64 { return m.vm().Key() }

// Start makes a task that runs the program's top level and then, unless
// function is "", calls that function and gives its result.
func (m *Machine) Start(function string) *Task { return (*Task)(m.vm().Start(function)) }

// Eval makes a task that runs text in the global scope, and gives what the text
// returns. Its error is a [*Diagnostic].
func (m *Machine) Eval(text string) (*Task, error) {
	t, err := m.vm().Eval(text)
	return (*Task)(t), err
}

// Call makes a task that calls function, a value of this machine.
func (m *Machine) Call(function Value, args ...Value) *Task {
	return (*Task)(m.vm().Call(function.v, unwrap(args)))
}

// Global gives a global variable or top-level function, or undef.
func (m *Machine) Global(name string) Value { return Value{m.vm().Global(name)} }

// Globals describes the global variables, for a person to read.
func (m *Machine) Globals() []Variable { return m.vm().Globals() }

// Effects counts the actions on the outside world since the machine was made
// or restored.
func (m *Machine) Effects() int { return m.vm().Effects() }

// Close releases what the machine holds: connections, which rolls back their
// open transactions, and its share of the budget. Values stay readable.
func (m *Machine) Close() error { return m.vm().Close() }

// A Budget is memory shared by machines, on any goroutines. A machine draws on
// it only past its first MiB, and gives back its share when it is closed.
type Budget struct{ left atomic.Int64 }

// NewBudget makes a budget of so many bytes.
func NewBudget(bytes int64) *Budget {
	b := &Budget{}
	b.left.Store(bytes)
	return b
}

// ErrBudget is in the failure of a task that kept to its own memory limit, but
// found the shared [Budget] used up. It may succeed later.
var ErrBudget = vm.ErrBudget

// newShare gives one machine's [Config.Reserve].
func (b *Budget) newShare() func(bytes int) error {
	held := 0
	return func(bytes int) error {
		more := int64(bytes - held)
		if b.left.Add(-more) < 0 && more > 0 {
			b.left.Add(more)
			return ErrBudget
		}
		held = bytes
		return nil
	}
}
