package lang

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/vm"
)

// timeSlice is how many instructions a task of a plain program runs before the
// others get their turn.
const timeSlice = 1_000_000

// Run runs a plain program: its top level, and the tasks that it creates, until
// none can go on. A built-in that waits is resumed at once, and gives undef. The
// error of a script is an [*Error].
func (p *Program) Run(ctx context.Context, config Config) error { return p.run(ctx, config, false) }

// run moves to a restored machine at each wait and pause, if a test asks for it.
func (p *Program) run(ctx context.Context, config Config, restore bool) (err error) {
	if config.Stdin != nil {
		config.Stdin = bufio.NewReader(config.Stdin) // one buffer for all the machines
	}
	s := &scheduler{machine: NewMachine(p, 0, config), named: map[string]*thread{}}
	defer func() { err = errors.Join(err, s.machine.Close()) }()
	s.add("main", s.machine.Start(""))
	ctx = context.WithValue(ctx, schedulerKey{}, s)
	for s.pick() {
		stop, err := s.current.task.Run(ctx, timeSlice)
		switch stop {
		case Failed:
			return err
		case Done:
			s.kill(s.current)
		case Preempted:
			s.sliceOver = true
		}
		if restore && (stop == Waiting || stop == Stop(vm.Paused)) {
			if err := s.restore(p, config); err != nil {
				return err
			}
		}
	}
	return nil
}

// A thread is a task of a plain program.
type thread struct {
	name string
	task *Task // nil once it has ended
	// A paused one does not run, and an exclusive one lets no other run.
	paused, exclusive, queued bool
}

// A scheduler runs the threads of a plain program in rotation.
type scheduler struct {
	machine   *Machine
	threads   []*thread
	named     map[string]*thread
	queue     []*thread
	current   *thread
	sliceOver bool
}

type schedulerKey struct{}

func (s *scheduler) add(name string, task *Task) {
	th := &thread{name: name, task: task}
	if len(s.threads) == cap(s.threads) {
		s.threads = slices.DeleteFunc(s.threads, func(th *thread) bool { return th.task == nil })
		s.threads = slices.Grow(s.threads, len(s.threads))
	}
	s.threads = append(s.threads, th)
	if name != "" {
		s.named[name] = th
	}
	s.enqueue(th)
}

func (s *scheduler) enqueue(th *thread) {
	if !th.queued {
		th.queued, s.queue = true, append(s.queue, th)
	}
}

func (th *thread) canRun() bool { return th != nil && th.task != nil && !th.paused }

// pick sets the thread to run next, and reports whether there is one.
func (s *scheduler) pick() bool {
	if s.current.canRun() {
		if !s.sliceOver || s.current.exclusive {
			return true
		}
		s.enqueue(s.current)
	}
	for s.sliceOver = false; len(s.queue) > 0; {
		s.current, s.queue = s.queue[0], s.queue[1:]
		s.current.queued = false
		if s.current.canRun() {
			return true
		}
	}
	return false
}

func (s *scheduler) kill(th *thread) {
	if th.task != nil {
		th.task.Kill()
		th.task = nil
		delete(s.named, th.name)
	}
}

func (s *scheduler) restore(p *Program, config Config) error {
	data, err := s.machine.Snapshot(func(w *Writer) {
		for _, th := range s.threads {
			w.Task(th.task)
		}
	})
	if err := errors.Join(err, s.machine.Close()); err != nil {
		return fmt.Errorf("cannot save the program: %w", err)
	}
	machine, err := Restore(data, func(int64) (*Program, error) { return p, nil }, config, func(r *Reader) {
		for _, th := range s.threads {
			th.task = r.Task()
		}
	})
	if err == nil {
		s.machine = machine
	}
	return err
}
