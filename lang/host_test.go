package lang

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A sleeper is a script with one task, which is kept as a snapshot between its waits.
type sleeper struct {
	t        *testing.T
	config   Config
	output   strings.Builder
	versions []*Program // by their keys
	snapshot []byte
	stop     Stop // the latest
}

func compileTest(t testing.TB, source string) *Program {
	t.Helper()
	program, _, err := Compile("test.spl", []byte(source), Options{Library: scriptTestLibrary})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// newSleeper runs a script's top level and main up to the first wait.
func newSleeper(t *testing.T, source string) *sleeper {
	t.Helper()
	return startSleeper(t, compileTest(t, source), Config{})
}

func startSleeper(t *testing.T, program *Program, config Config) *sleeper {
	t.Helper()
	s := &sleeper{t: t, config: config, versions: []*Program{program}}
	s.config.Data = &s.output
	m := NewMachine(s.versions[0], 0, s.config)
	s.run(m, m.Start("main"))
	return s
}

func (s *sleeper) program(key int64) (*Program, error) {
	if key < 0 || key >= int64(len(s.versions)) {
		return nil, fmt.Errorf("there is no version %d", key)
	}
	return s.versions[key], nil
}

func (s *sleeper) restore() (m *Machine, task *Task) {
	s.t.Helper()
	m, err := Restore(s.snapshot, s.program, s.config, func(r *Reader) { task = r.Task() })
	if err != nil {
		s.t.Fatal(err)
	}
	return m, task
}

func (s *sleeper) save(m *Machine, task *Task) {
	s.t.Helper()
	var err error
	s.snapshot, err = m.Snapshot(func(w *Writer) { w.Task(task) })
	if err := errors.Join(err, m.Close()); err != nil {
		s.t.Fatal(err)
	}
}

func (s *sleeper) run(m *Machine, task *Task) Stop {
	s.t.Helper()
	stop, err := task.Run(s.t.Context(), 0)
	if err != nil {
		s.t.Fatal(err)
	}
	s.save(m, task)
	s.stop = stop
	return stop
}

// wake runs the task up to its next wait.
func (s *sleeper) wake() Stop {
	s.t.Helper()
	return s.run(s.restore())
}

// rest runs the task to its end, and gives all that it has shown.
func (s *sleeper) rest() string {
	s.t.Helper()
	for s.wake() != Done {
	}
	return strings.TrimSuffix(s.output.String(), "\n")
}

// clone gives a sleeper that goes on by itself from where s is.
func (s *sleeper) clone() *sleeper {
	c := &sleeper{t: s.t, config: s.config, versions: slices.Clone(s.versions), snapshot: s.snapshot}
	c.output.WriteString(s.output.String())
	c.config.Data = &c.output
	return c
}

// finish runs the task to its end, and checks all that it has shown.
func (s *sleeper) finish(want string) {
	s.t.Helper()
	if got := s.rest(); got != want {
		s.t.Errorf("it showed:\n%s\nwant:\n%s", got, want)
	}
}

// upgrade moves to another version, or after an error stays as it was.
func (s *sleeper) upgrade(source string, choices Choices) (report Report, err error) {
	s.t.Helper()
	s.versions = append(s.versions, compileTest(s.t, source))
	m, task := s.restore()
	key := len(s.versions) - 1
	if report, err = m.Upgrade(s.t.Context(), s.versions[key], int64(key), choices); err == nil {
		s.save(m, task)
	}
	return report, err
}
