package engine_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var rewrite = flag.Bool("rewrite-sleeper", false, "write testdata/sleeper anew; never for a format that has been released")

// A bench runs the turns of one process with no store.
type bench struct {
	t       *testing.T
	engine  *engine.Engine
	program *lang.Program
	// waits is told as a turn begins and ends a wait for memory.
	waits func(bool)
}

func newBench(t *testing.T, cfg *config.Config, options engine.Options) *bench {
	calendars, err := calendar.Open(calendar.Settings{Zone: "UTC"})
	b := &bench{t: t, engine: engine.New(cfg, calendars, options), waits: func(bool) {}}
	b.check(err)
	return b
}

func (b *bench) Now() time.Time                             { return time.Date(2027, 4, 2, 1, 0, 0, 0, time.UTC) }
func (b *bench) Program(string, int) (*lang.Program, error) { return b.program, nil }
func (b *bench) Pause()                                     {}
func (b *bench) WaitsForMemory(waiting bool)                { b.waits(waiting) }
func (b *bench) Peer(string) (model.Peer, error)            { return model.Peer{}, nil }
func (b *bench) HasScript(string) (string, bool, error)     { return "", false, nil }
func (b *bench) TaskOpen(string) (bool, error)              { return false, nil }

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) compile(path, text string) []byte {
	b.t.Helper()
	script, err := b.engine.Compile(engine.Source{Path: path, Text: []byte(text)})
	b.check(err)
	b.load(script.Bytecode)
	return script.Bytecode
}

func (b *bench) load(bytecode []byte) {
	b.t.Helper()
	var err error
	b.program, err = b.engine.Load(bytecode, nil)
	b.check(err)
}

// drain runs turns until each trigger is settled, and gives their output and the last outcome.
func (b *bench) drain(in *model.Turn, triggers ...model.Trigger) (output string, out *model.Outcome) {
	b.t.Helper()
	for in.Triggers = triggers; len(in.Triggers) > 0; {
		var err error
		out, err = b.engine.Turn(b.t.Context(), in, b)
		b.check(err)
		for _, s := range out.Settled {
			in.Triggers = slices.DeleteFunc(in.Triggers, func(tr model.Trigger) bool { return tr.ID == s.Trigger })
			output += s.Dump
		}
		for _, entry := range out.Log {
			if entry.Kind == model.Output {
				output += entry.Text
			}
		}
		if out.Snapshot != nil {
			in.Process.Snapshot = out.Snapshot
		}
	}
	return output, out
}

// A process may sleep for years, so every later BOSE has to wake this one.
func TestAStoredSleeperWakes(t *testing.T) {
	t.Parallel()
	b := newBench(t, config.New(t.TempDir(), config.DB{}), engine.Options{})
	file := func(extension string) string { return filepath.Join("testdata", "sleeper", "sleeper"+extension) }
	read := func(extension string) []byte {
		data, err := os.ReadFile(file(extension))
		b.check(err)
		return data
	}
	in := &model.Turn{
		Process: model.Process{Key: 1, ID: "p", Script: "sleeper.spl", Version: 1},
		Grants:  []model.Grant{{Key: 9, Lock: "held"}},
	}
	early := model.Trigger{ID: 2, Kind: model.KindMessage, Name: "early", Data: `"unread"`, Due: b.Now()}
	if *rewrite {
		b.check(os.WriteFile(file(".bytecode"), b.compile(file(".spl"), string(read(".spl"))), 0o600))
		b.drain(in, model.Trigger{ID: 1, Kind: model.KindStart, Lock: "held", Grant: 9, Due: b.Now()}, early)
		b.check(os.WriteFile(file(".snapshot"), in.Process.Snapshot, 0o600))
	}
	b.load(read(".bytecode"))
	in.Process.Snapshot = read(".snapshot")

	inspection, err := b.engine.Inspect(in.Process, b.Program)
	b.check(err)
	for _, s := range inspection.Subprocesses[2:] {
		if s.Wait.String() != s.ID {
			t.Errorf("the subprocess %s waits %+v", s.ID, s.For)
		}
	}
	got, out := b.drain(in, early,
		model.Trigger{ID: 3, Kind: model.KindContinue, Subprocess: "main", Code: "go", Due: b.Now()},
		model.Trigger{ID: 4, Kind: model.KindMessage, Name: "paid", Data: "42", Due: b.Now()},
		model.Trigger{ID: 5, Kind: model.KindRequest, Code: `flow_kill_subprocess("run"); flow_kill_subprocess("http");`, Due: b.Now()},
		model.Trigger{ID: 6, Kind: model.KindCancel, Due: b.Now()})
	const want = "tea 3 2 tea of 1 輪 1.5 go\nrice 5 4 tea of 1 輪 1.5 go\nheld 7 1\n"
	if !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "42\ntimer join select lock process task command checkpoint ") || out.Status != model.Cancelled {
		t.Errorf("it is %s, and wrote\n%s", out.Status, got)
	}
}
