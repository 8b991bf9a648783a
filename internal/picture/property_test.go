package picture

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/trace"
	"github.com/bose-workflow/bose/internal/trace/tracetest"
)

// randomLog plays subprocesses that act, wait, fork, join, wake and kill each other, and fail.
func randomLog(random *rand.Rand) *tracetest.Log {
	l := tracetest.New()
	asleep := map[string]bool{main: false} // those that are alive and not frozen
	var ended []string
	forks := 0
	for range random.IntN(70) {
		live := slices.Sorted(maps.Keys(asleep))
		if len(live) == 0 {
			break
		}
		sub, other := live[random.IntN(len(live))], live[random.IntN(len(live))]
		label := []string{"a", "b", "a rather longer label"}[random.IntN(3)]
		switch choice := random.IntN(14); {
		case asleep[sub]:
			l.Wake(sub, other)
			asleep[sub] = false
		case choice < 3:
			for range []int{1, 1, 2, 8}[random.IntN(4)] {
				forks++
				l.Fork(sub, fmt.Sprint("c", forks))
				asleep[fmt.Sprint("c", forks)] = false
			}
		case choice < 5 && len(ended) > 0:
			n := 1 + random.IntN(len(ended))
			l.Join(sub, ended[:n]...)
			ended = ended[n:]
		case choice < 7:
			l.Wait(sub, model.WaitSleep, label)
			asleep[sub] = true
		case choice < 9 && sub != main:
			l.End(sub)
			delete(asleep, sub)
			ended = append(ended, sub)
		case choice == 9 && other != main:
			l.Step(other, model.StepKill, "", sub)
			delete(asleep, other)
			ended = append(ended, other)
		case choice == 10 && sub != main:
			l.Fail(sub, label)
			delete(asleep, sub)
		case choice == 11:
			l.Decide(sub, label, label)
		default:
			for range []int{1, 1, 12}[random.IntN(3)] {
				l.Act(sub, label)
			}
		}
	}
	return l
}

func FuzzAnyLogIsLaidOutCleanly(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		p := randomLog(rand.New(rand.NewPCG(seed, 0))).Process
		folded, full := trace.DOT(p, false), trace.DOT(p, true)
		for _, state := range []string{" failed\"", " waiting\""} {
			// A fold that holds both states shows the failure, and lists the wait.
			listed := state != " failed\"" && bytes.Contains(folded, []byte("now at: "))
			if bytes.Contains(full, []byte(state)) != (listed || bytes.Contains(folded, []byte(state))) {
				t.Errorf("folding changes whether anything is%s", state)
			}
		}
		for _, dot := range [][]byte{folded, full} {
			picture, err := New(t.Context(), dot, "")
			must(t, err)
			checkLayout(t, picture.diagram)
		}
	})
}
