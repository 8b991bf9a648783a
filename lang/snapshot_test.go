package lang

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/lang/internal/wire"
)

// Between them and the stored fixture, these wait in every kind of place.
var fuzzedScripts = []string{
	`var a = [1, "two", k: 2.5]; function main() { a.self = a; foreach[] v (a) { wait(); show(v, $#, $]); } }`,
	`object A { static n = 1; method operator_lt(a, b) { wait(); return n; } } object B A { var x = wait(); }
	 function main() { var m = (new A()).operator_lt; if (new A() < new B()) m(); }`,
	`function main() { var n; eval('var f = function() { return n++; }; try (e) { wait(); throw [f()]; catch Exception: show(e[0]); }'); }`,
	`function main() { srand(1); environ.A = 1; var doc = xml_parse("<a><b/></a>"), found = doc["//b"], b = found.nodes[0];
	 wait(); show(rand(9), environ.A, elementsof environ, b.name, found.xml, doc["/a"].data); }`,
}

const checksumSize = 4

// FuzzRestore changes snapshots behind a right checksum. Whatever Restore takes
// must then be safe to describe, run, save and upgrade.
func FuzzRestore(f *testing.F) {
	fixture, err := os.ReadFile("testdata/formats/all.spl")
	if err != nil {
		f.Fatal(err)
	}
	var programs []*Program
	for i, source := range append(fuzzedScripts, string(fixture)) {
		programs = append(programs, compileTest(f, source))
		config := fixtureConfig(f)
		config.Data = io.Discard
		m := NewMachine(programs[i], int64(i), config)
		task := m.Start("main")
		for stop := Preempted; stop != Done; {
			data, err := m.Snapshot(func(w *Writer) { w.Task(task) })
			if err != nil {
				f.Fatal(err)
			}
			f.Add(data[:len(data)-checksumSize])
			if stop, err = task.Run(f.Context(), 150); err != nil {
				f.Fatal(err)
			}
		}
		if err := m.Close(); err != nil {
			f.Fatal(err)
		}
	}
	find := func(key int64) (*Program, error) {
		if key < 0 || key >= int64(len(programs)) {
			return nil, fmt.Errorf("there is no version %d", key)
		}
		return programs[key], nil
	}
	// Evaluated text is bytecode in the snapshot, and so may call any built-in.
	config := Config{
		Data: io.Discard, Dir: f.TempDir(), Limits: Limits{Memory: 4 << 20, Text: 1 << 20, Depth: 200},
		BeforeEffect: func() error { return errors.New("a fuzzed script may not act") },
	}
	config.Override = func(name string) Func {
		if strings.HasPrefix(name, "file_") || name == "sql_connect" {
			return func(*Call) (Value, error) { return Value{}, nil }
		}
		return nil
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var task *Task
		read := func(r *Reader) { task = r.Task() }
		m, err := Restore(wire.Seal(body[:len(body):len(body)]), find, config, read)
		if err != nil || task == nil {
			return
		}
		defer m.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for range 3 {
			_, _, _ = task.Stack(), task.Variables(), m.Globals()
			_, _ = task.Run(ctx, 2000) // it may well fail
			_, _ = m.Snapshot(func(w *Writer) { w.Task(task) })
		}
		_, _ = m.Upgrade(ctx, programs[1], 1, Choices{})
	})
}

func TestRestoreRefusesAnyChangedOrMissingByte(t *testing.T) {
	t.Parallel()
	s := newSleeper(t, fuzzedScripts[0])
	for i := range s.snapshot {
		changed := []byte(string(s.snapshot))
		changed[i] ^= 1
		cut := s.snapshot[:i:i]
		resealed := wire.Seal(cut[:max(0, i-checksumSize):max(0, i-checksumSize)])
		for _, data := range [][]byte{changed, cut, resealed} {
			if _, err := Restore(data, s.program, Config{}, func(r *Reader) { r.Task() }); !errors.Is(err, ErrDamaged) {
				t.Fatalf("at byte %d of %q: got %v, want ErrDamaged", i, data, err)
			}
		}
	}
}

func TestDataOfAnyDepthSurvivesASnapshot(t *testing.T) {
	t.Parallel()
	newSleeper(t, `function main() {
		var list, chain;
		for (var i = 0; i < 20000; i++) { list = [list]; var inner = chain; chain = function() { return inner; }; }
		wait();
		for (var n = 0; ; n++) { if (!list) { show(n, defined chain); return; } list = list[0]; chain = chain(); }
	}`).finish("20000 0")
}

func TestASnapshotPastItsLimitNamesBothSizes(t *testing.T) {
	t.Parallel()
	m := NewMachine(compileTest(t, `var s = fmt("%2000s", "");`), 0, Config{Limits: Limits{Snapshot: 1000}})
	if _, err := m.Start("").Run(t.Context(), 0); err != nil {
		t.Fatal(err)
	}
	if _, err := m.Snapshot(func(*Writer) {}); err == nil || !strings.Contains(err.Error(), "takes 2014 bytes, over the limit of 1000") {
		t.Errorf("got %v", err)
	}
}
