package lang

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bose-workflow/bose/internal/parts"
)

// A partedRun runs a program with one task, and at each wait saves it in parts and restores it.
type partedRun struct {
	program *Program
	config  Config
	machine *Machine
	task    *Task
	stored  map[int64][]byte
	// read and written count the bytes of parts in the latest turn.
	read, written int
}

func startParted(program *Program, config Config, function string) *partedRun {
	r := &partedRun{program: program, config: config, machine: NewMachine(program, 0, config)}
	r.task = r.machine.Start(function)
	return r
}

func (r *partedRun) programs(int64) (*Program, error) { return r.program, nil }

// commit saves the machine, into a new tree if it has none or fresh is set, and restores it.
func (r *partedRun) commit(fresh bool) error {
	p := r.machine.Parts()
	if fresh || p.Tree() == nil {
		if err := errors.Join(p.Leave(), p.Enter()); err != nil {
			return err
		}
		r.stored = map[int64][]byte{}
	}
	saved, err := p.Save(func(w *Writer) { w.Task(r.task) })
	if err := errors.Join(err, r.machine.Close()); err != nil {
		return err
	}
	r.written = 0
	for number, part := range saved.Written {
		r.stored[number], r.written = part, r.written+len(part)
	}
	tree, top, err := parts.Open(saved.Mark, nil, func(numbers []int64) (map[int64][]byte, error) {
		for _, number := range numbers {
			r.read += len(r.stored[number])
		}
		return r.stored, nil
	})
	if err == nil {
		r.machine, err = RestoreParts(tree, top, r.programs, r.config, func(from *Reader) { r.task = from.Task() })
	}
	return err
}

// finish runs to the end. At some waits it saves and goes on with the same machine, as a turn does after an outside effect.
func (r *partedRun) finish(ctx context.Context, random *rand.Rand) (err error) {
	defer parts.Catch(&err)
	for {
		stop, err := r.task.Run(ctx, 0)
		switch n := random.IntN(20); {
		case stop == Done || err != nil:
			return err
		case n < 3 && r.machine.Parts().Tree() != nil:
			_, err = r.machine.Parts().Save(func(w *Writer) { w.Task(r.task) })
		default:
			err = r.commit(n == 3)
		}
		if err != nil {
			return err
		}
	}
}

// checkParts compares the output of a run that is never saved with that of one which is saved in parts at every wait.
func checkParts(t *testing.T, seed int, script string) {
	t.Helper()
	program, _, err := Compile("test.spl", []byte(script), Options{Library: scriptTestLibrary})
	if err != nil {
		t.Fatalf("seed %d: %v\n%s", seed, err, script)
	}
	var kept, parted strings.Builder
	if err := program.Run(t.Context(), Config{Data: &kept}); err != nil {
		t.Fatalf("seed %d: %v\n%s", seed, err, script)
	}
	if err := startParted(program, Config{Data: &parted}, "").finish(t.Context(), rand.New(rand.NewPCG(uint64(seed), 0))); err != nil {
		t.Fatalf("seed %d, in parts: %v\n%s", seed, err, script)
	}
	want, got := strings.Split(kept.String(), "\n"), strings.Split(parted.String(), "\n")
	for i := range want {
		if i >= len(got) || want[i] != got[i] {
			t.Fatalf("seed %d:%s\nfrom line %d, in memory:\n%s\nin parts:\n%q", seed, script, i, want[i], got[min(i, len(got)):min(i+1, len(got))])
		}
	}
}

func TestSavingInPartsAtEveryWaitChangesNothing(t *testing.T) {
	t.Parallel()
	programs := rapid.Custom(func(t *rapid.T) string { return generate(t, generatedProgram, 3) })
	for seed := range 100 {
		checkParts(t, seed, programs.Example(seed))
	}
}

// largeValues holds tables that are large enough to be read entry by entry, and that share their members.
const largeValues = `
object Row { var n; static all = []; method init(x) { n = x; push all, this; return this; } }
var long = fmt("%300s", "long"), huge = fmt("%40000s", "huge"), t = [[], [], [], []], held, gap;
function key(n) { return n % 3 == 0 ? n % 90 : n % 3 == 1 ? "k${n % 90}" : n % 7 ? "k${n % 9}" : long ~ n % 2; }
function fill(x) { x.filled = 1; }
function counter(n) { return function() { return ++n; }; }
function brief(v) { return v ^== long ? "long" : v ^== huge ? "huge" : elementsof v ? "${elementsof v}/${declared v.n ? v.n : 0}" : v ^== count ? "count" : v ? substr(v, 0, 9) : defined v; }
function list(a) { var s = "${elementsof a}:"; foreach k (a) s ~= " ${lengthof k < 20 ? k : 'long'}=${brief(a[k])}"; return s; }
for (var i = 0; i < 80; i++) { var row = new Row(i); push t[0], row; t[1][key(i)] = row; t[2]["k$i"] = i; push t[3], i; }
var count = counter(0), doc = xml_parse("<a><b>1</b></a>"), node = doc["/a/b"];
`

var largeSteps = []string{
	`wait();`, `wait();`, `wait();`, `wait();`,
	`push A, V;`, `push A, V;`, `A[key(N)] = V;`, `A[N] = V;`, `unshift A, V;`,
	`show(brief(shift A));`, `show(brief(pop A));`, `delete A[key(N)];`, `delete A[N];`,
	`show(brief(pop A)); push A, V;`, `delete A[key(N)]; A[key(N)] = V;`,
	`for (var i = 0; i < N && elementsof A; i++) { shift A; if (i % 9 == 0) wait(); }`,
	`for (var i = 0; i < N; i++) { delete A[key(i)]; if (i % 9 == 0) wait(); }`,
	`for (var i = 0; i < N; i++) { push A, i; if (i % 20 == 0) wait(); }`,
	`show(brief(A[key(N)]), brief(A[N]), declared A[key(N)], elementsof A);`,
	`show(brief(next A, key(N)), brief(prev A, key(N)), brief(next A, undef), brief(prev A, undef));`,
	`Row.all[N % 80].n++;`, `held = V;`, `show(brief(held), held ^== A, A ^== A, count());`,
	`A = A;`, `A := A;`, `array_reindex(A);`, `{ var a = A; if (elementsof a) array_switch(a, (next a, undef), (prev a, undef)); }`,
	`array_sort_by_keys(A, function(x, y) { return x ~< y; });`,
	`foreach k (A) { if ($# % 16 == 0) { wait(); delete A[key($#)]; show(lengthof k); } }`,
	`(function(x) { wait(); fill(x); })(gap); wait(); show(brief(gap)); gap = undef;`,
	`long ~= "+";`, `show(lengthof (huge ~ N), node.nodes[0].data);`, `show(list(A));`,
}

var largeOperands = []string{`N`, `"text"`, `long`, `huge`, `A`, `[n: N]`, `Row.all[N % 80]`, `held`, `count`, `undef`}

func TestLargeValuesInPartsActAsInMemory(t *testing.T) {
	t.Parallel()
	for seed := range 60 {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		var script strings.Builder
		for range 70 {
			step := largeSteps[random.IntN(len(largeSteps))]
			step = strings.ReplaceAll(step, "V", largeOperands[random.IntN(len(largeOperands))])
			step = strings.ReplaceAll(step, "N", fmt.Sprint(random.IntN(100)))
			table := random.IntN(4)
			for strings.Contains(step, "A") { // most steps keep to one table
				if random.IntN(4) == 0 || strings.Contains(step, "= A") {
					table = random.IntN(4)
				}
				step = strings.Replace(step, "A", fmt.Sprintf("t[%d]", table), 1)
			}
			script.WriteString(step + "\n")
		}
		checkParts(t, seed, largeValues+"wait();\n"+script.String()+"wait(); foreach[] a (t) show(list(a)); show(list(Row.all));")
	}
}

func TestATurnInPartsLeavesLargeValuesAlone(t *testing.T) {
	t.Parallel()
	program, _, err := Compile("test.spl", []byte(`
		var text = fmt("%1000000s", ""), rows = [], byName = [], todo = [], done = [];
		for (var i = 0; i < 10000; i++) { push rows, [id: i]; byName["n$i"] = rows[i]; push todo, i; push done, i; }
		for (var i = 5000; ; i++) { wait(); rows[i].id++; show(byName["n$i"].id); push done, shift todo; byName["m$i"] = text; }`), Options{Library: scriptTestLibrary})
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	r := startParted(program, Config{Data: &output}, "")
	for turn := range 30 {
		r.read = 0
		if _, err := r.task.Run(t.Context(), 0); err != nil {
			t.Fatal(err)
		}
		if err := r.commit(false); err != nil {
			t.Fatal(err)
		}
		if turn > 0 && r.read+r.written > 160<<10 {
			t.Errorf("turn %d read %d bytes and wrote %d", turn, r.read, r.written)
		}
	}
	if !strings.HasSuffix(output.String(), "5028\n5029\n") {
		t.Errorf("the rows are not shared: %s", output.String())
	}
}

// FuzzRestoreParts replaces one record of a sound tree, or the head's, and runs on from there.
func FuzzRestoreParts(f *testing.F) {
	fixture, err := os.ReadFile("testdata/formats/all.spl")
	if err != nil {
		f.Fatal(err)
	}
	config := fixtureConfig(f)
	config.Data = io.Discard
	r := startParted(compileTest(f, string(fixture)+"\nvar large = [], long = fmt('%300s', ''); for (var i = 0; i < 66; i++) large[-i] = i;"), config, "main")
	if _, err := r.task.Run(f.Context(), 0); err != nil {
		f.Fatal(err)
	}
	if err := r.commit(true); err != nil {
		f.Fatal(err)
	}
	tree, top, err := parts.Open(parts.Bundle(r.stored), nil, nil)
	if err != nil {
		f.Fatal(err)
	}
	records := maps.Collect(tree.Under(""))
	records[""] = top
	keys := slices.Sorted(maps.Keys(records))
	for i, key := range keys {
		f.Add(uint(i), records[key])
	}
	// Evaluated text is bytecode in a record, and so may call any built-in.
	config = Config{
		Data: io.Discard, Dir: f.TempDir(), Limits: Limits{Memory: 4 << 20, Text: 1 << 20, Depth: 200},
		BeforeEffect: func() error { return errors.New("a fuzzed script may not act") },
		Override: func(name string) Func {
			if strings.HasPrefix(name, "file_") || name == "sql_connect" {
				return func(*Call) (Value, error) { return Value{}, nil }
			}
			return nil
		},
	}
	f.Fuzz(func(t *testing.T, which uint, record []byte) {
		damaged := maps.Clone(records)
		damaged[keys[which%uint(len(keys))]] = record
		tree := parts.New()
		for key, record := range damaged {
			if key != "" && len(record) > 0 {
				tree.Put(key, record)
			}
		}
		var task *Task
		m, err := RestoreParts(tree, damaged[""], r.programs, config, func(from *Reader) { task = from.Task() })
		if err != nil || task == nil {
			return
		}
		defer m.Close()
		defer parts.Catch(&err)
		m.Globals()
		_, _ = task.Run(t.Context(), 2000)
		_, _ = m.Parts().Save(func(w *Writer) { w.Task(task) })
		_ = m.Parts().Leave()
	})
}
