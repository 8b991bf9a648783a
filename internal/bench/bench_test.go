package bench

import (
	"slices"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

func collect(t *testing.T, o Options) (workloads []string, err error) {
	o.Progress = func(int, int) {}
	o.Report = func(f Figure) error {
		if f.Value <= 0 || f.N != o.N {
			t.Errorf("got the figure %+v", f)
		}
		workloads = append(workloads, f.Workload)
		return nil
	}
	return workloads, Run(t.Context(), o)
}

func TestWorkloadsRunAndCheckTheirResults(t *testing.T) {
	want := []string{"W1", "W2", "W3", "W5-long", "loop", "map", "forks", "waiters", "start-behind", "call-behind"}
	if got, err := collect(t, Options{Only: want, N: 20}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestGrowthIsMeasuredAtTwoSizes(t *testing.T) {
	for _, name := range []string{"batch", "forks-woken", "forks-locked", "forks-failing"} {
		var written []int
		o := Options{Only: []string{name}, N: 20, Progress: func(int, int) {}, Report: func(f Figure) error {
			if f.Workload == name+"-written" && f.Value > 0 {
				written = append(written, f.N)
			}
			return nil
		}}
		if err := Run(t.Context(), o); err != nil || !slices.Equal(written, []int{2, 20}) {
			t.Errorf("%s gave the bytes of %v, and %v", name, written, err)
		}
	}
}

func TestAWrongResultEndsTheRun(t *testing.T) {
	r, err := newRig(t.Context(), Options{}, "W1")
	if err != nil {
		t.Fatal(err)
	}
	defer r.close()
	if _, err := r.client.Compile(t.Context(), "bench_trivial.spl", []byte("function main() { return 0; }")); err != nil {
		t.Fatal(err)
	}
	if err := measureTrivial(r, 1); err == nil || !strings.Contains(err.Error(), "gave 0, not 1") {
		t.Errorf("got %v", err)
	}
}

func TestANamedStoreKeepsOnlyItsOwnProcesses(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		o := Options{DB: db.URL(), Only: []string{"W1", "W2"}, N: 5}
		for range 2 { // the ids are free again
			if _, err := collect(t, o); err != nil {
				t.Fatal(err)
			}
		}
		client, err := connectors.Open(t.Context(), connectors.Options{Home: t.TempDir(), DB: o.DB})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		if _, err := client.Start(t.Context(), "bench_approval.spl", "order", connectors.Trigger{}); err != nil {
			t.Fatal(err)
		}
		if _, err := collect(t, o); err == nil || !strings.Contains(err.Error(), `live process "order"`) {
			t.Errorf("got %v", err)
		}
	})
}

func TestUpgradedSleepersGiveTheNewResult(t *testing.T) {
	if got, err := collect(t, Options{Only: []string{"upgrade"}, N: 20}); err != nil || !slices.Equal(got, []string{"upgrade", "upgrade-memory"}) {
		t.Errorf("got %v, %v", got, err)
	}
}
