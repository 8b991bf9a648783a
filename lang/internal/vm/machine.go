package vm

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/snapshot"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// Config says what a machine may use. The fields are those of lang.Config.
type Config struct {
	Host         builtin.Host
	Limits       Limits
	Reserve      func(bytes int) error
	Held         func(visit func(value.Value))
	Data         any
	BeforeEffect func() error
	BeforeInput  func() error
	Override     func(name string) *builtin.Func
	BeforeCall   func(*builtin.Call)
	// Reached, if set, is told of each Pause instruction, which then stops no task.
	Reached func(unit *bytecode.Unit, function, pc int)
}

// Limits bound one machine. A field that is zero has its default.
type Limits struct{ Text, Memory, Depth, Snapshot int }

// A Machine is the globals and the heap of one run of a program.
type Machine struct {
	config Config
	heap
	namespace
	// older holds the versions, besides its own, of which it has code.
	older []*Program
	// parts is nil unless a snapshot in parts holds some of the machine's values.
	parts *snapshot.Heap

	states value.Table // the modules' tables by name
	texts  textCache[*value.Unit]
	cursor value.Cursor

	tasks   []*Task // those that have not ended
	running *Task

	resources []builtin.Resource
	effects   int
}

// New makes a machine for p, which snapshots will name by key.
func New(p *Program, key int64, config Config) *Machine {
	m := newMachine(config)
	m.program, m.unit = p, p.instance(key)
	return m
}

func newMachine(config Config) *Machine {
	m := &Machine{config: config}
	m.heap.config, m.roots, m.namespace.heap = &m.config, m, &m.heap
	limits, host := &m.config.Limits, &m.config.Host
	*limits = Limits{
		Text: cmp.Or(limits.Text, 64<<20), Memory: cmp.Or(limits.Memory, 256<<20),
		Depth: cmp.Or(limits.Depth, 10_000), Snapshot: cmp.Or(limits.Snapshot, 8<<20),
	}
	m.nextSurvey = min(freeBytes, limits.Memory)
	m.nextCount = m.nextSurvey
	host.Stdout, host.Stderr = cmp.Or(host.Stdout, io.Discard), cmp.Or(host.Stderr, io.Discard)
	host.Location = cmp.Or(host.Location, time.Local)
	if host.Stdin == nil {
		host.Stdin = new(strings.Reader)
	}
	if host.Now == nil {
		host.Now = time.Now
	}
	return m
}

// Key is the key of the program whose functions a call by name runs.
func (m *Machine) Key() int64 { return m.unit.Key }

// Data is the host's own.
func (m *Machine) Data() any { return m.config.Data }

// Running is the task whose instruction or built-in is in progress.
func (m *Machine) Running() *Task { return m.running }

// Host gives the host's services.
func (m *Machine) Host() *builtin.Host { return &m.config.Host }

// MaxText is the limit on one string.
func (m *Machine) MaxText() int { return m.config.Limits.Text }

// Cursor finds characters in texts.
func (m *Machine) Cursor() *value.Cursor { return &m.cursor }

// State gives a module's table.
func (m *Machine) State(name string) *value.Table {
	state := m.states.Field(name).Table()
	if state == nil {
		state = value.NewTable()
		m.states.SetField(name, state.Value())
	}
	return state
}

// Hold makes the machine tell r of waits, and close it at the end.
func (m *Machine) Hold(r builtin.Resource) { m.resources = append(m.resources, r) }

// beforeEffect notes that the outside world is about to be acted on.
func (m *Machine) beforeEffect() error {
	if err := m.releaseGarbage(); err != nil {
		return err
	}
	if before := m.config.BeforeEffect; before != nil {
		if err := before(); err != nil {
			return err
		}
	}
	m.effects++
	return nil
}

// Effects counts the actions on the outside world.
func (m *Machine) Effects() int { return m.effects }

// Close releases the machine's resources and its share of the budget.
func (m *Machine) Close() error {
	var errs []error
	for _, r := range slices.Backward(m.resources) {
		errs = append(errs, r.Close())
	}
	m.resources = nil
	return errors.Join(append(errs, m.reserve(0))...)
}
