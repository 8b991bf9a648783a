package lang

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestEveryWayToGrowMeetsALimit(t *testing.T) {
	t.Parallel()
	const memory, text, depth = "memory limit of 2097152 bytes", "limit of 262144 bytes for one string", "more than 500 calls"
	for script, want := range map[string]string{
		`var s = "x"; while (1) s ~= s;`:                                                  text,
		`var s = "x"; while (1) s =~ s/.+/$0$0/;`:                                         text,
		`var s = "x"; while (1) s = <>$s$s</>;`:                                           text,
		`var a; while (1) push a, 1;`:                                                     memory,
		`var a; while (1) unshift a, 1;`:                                                  memory,
		`var a, i; while (1) a["k${i++}"] = 1;`:                                           memory,
		`var a; while (1) a = [a];`:                                                       memory,
		`var a, s = fmt("%9999s", ""), i; while (1) push a, i++ ~ s;`:                     memory,
		`var a, s = fmt("%9999s,", ""); while (1) push a, split(s, ",");`:                 memory,
		`var f; while (1) { var g = f; f = function() { return g; }; }`:                   memory,
		`object A {} var a; while (1) { var b = new A(); b.x = a; a = b; }`:               memory,
		`var i; while (1) eval("var v${i++};");`:                                          memory,
		`while (1) task_create(undef, "task_pause();");`:                                  memory,
		`function f(@all) { f(@all, @all); } f(1);`:                                       memory,
		`try (e) { var a; while (1) push a, 1; catch Exception: }`:                        memory,
		`function f() { f(); } f();`:                                                      depth,
		`function f() { eval("f()"); } f();`:                                              depth,
		`object A { method operator_add(a, b) { return a + b; } } new A() + 1;`:           depth,
		`function f() { array_sort_by_values([1, 2], function() { return f(); }); } f();`: depth,
	} {
		failure := failureOf(t, Config{Limits: Limits{Memory: 2 << 20, Text: 256 << 10, Depth: 500}}, script)
		if !strings.Contains(failure.Message, want) {
			t.Errorf("%s\nfailed with %q, want %q", script, failure.Message, want)
		}
	}
}

func TestGarbageDoesNotCountAgainstTheLimit(t *testing.T) {
	t.Parallel()
	script := `var s = fmt("%99999s", ""), shared; for (var i = 0; i < 300; i++) { var a = [i ~ s]; a.self = a; push shared, s; }`
	if err := compileTest(t, script).Run(t.Context(), Config{Limits: Limits{Memory: 2 << 20}}); err != nil {
		t.Error(err)
	}
}

// Each script keeps 100 small things that once were, or were part of, 80 KB or more.
// It measures the whole heap, so it does not run beside other tests.
func TestSmallDataKeepsNoLargeStorageAlive(t *testing.T) {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, round := range []string{
		`var a := list; while (elementsof a > 1) pop a; push kept, a;`,
		`var a := list; while (elementsof a > 1) shift a; push kept, a;`,
		`var a := list; a.k = 1; while (elementsof a > 1) pop a; push kept, a;`,
		`var s = fmt("%200d", n) ~ "x", key = s; s ~= big; kept[key] = 1;`,
		`push kept, substr(n ~ big, 0, 200); push kept, trim(n ~ big); push kept, split("$n,$big", ",")[0];`,
		`"$n$big" =~ /^\d+/; push kept, $0;`,
	} {
		m := NewMachine(compileTest(t, fmt.Sprintf(`var kept, big = fmt("%%80000s", ""), list = split(fmt("%%5000s", ""), " ");
			for (var n = 0; n < 100; n++) { %s }`, round)), 0, Config{})
		before := live()
		if _, err := m.Start("").Run(t.Context(), 0); err != nil {
			t.Fatal(err)
		}
		if grown := live() - before; grown > 2<<20 {
			t.Errorf("%s\nkeeps %d bytes alive", round, grown)
		}
		runtime.KeepAlive(m)
	}
}

func TestMachinesShareABudget(t *testing.T) {
	t.Parallel()
	config := Config{Budget: NewBudget(12 << 20)}
	program := compileTest(t, `var a, s = fmt("%999999s", ""); for (var i = 0; i < 8; i++) push a, i ~ s;`)
	first := NewMachine(program, 0, config)
	if _, err := first.Start("").Run(t.Context(), 0); err != nil {
		t.Fatal(err)
	}
	if err := program.Run(t.Context(), config); !errors.Is(err, ErrBudget) {
		t.Errorf("beside the first machine: got %v, want ErrBudget", err)
	}
	if err := errors.Join(first.Close(), program.Run(t.Context(), config)); err != nil {
		t.Errorf("after the first machine: %v", err)
	}
}

// The script has no jump and no call, and would take most of a minute.
func TestTheContextEndsARunOfSlowInstructions(t *testing.T) {
	t.Parallel()
	timeIsUp := errors.New("the time is up")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	config := Config{Override: func(name string) Func {
		if name != "show" {
			return nil
		}
		return func(*Call) (Value, error) { cancel(timeIsUp); return Value{}, nil }
	}}
	script := `var s = fmt("%999999s", "1"), n; show();` + strings.Repeat("n = +s;", 50_000)
	if err := compileTest(t, script).Run(ctx, config); !errors.Is(err, timeIsUp) {
		t.Errorf("got %v, want the context's cause", err)
	}
}
