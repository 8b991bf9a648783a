package bench

import (
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/lang"
)

func measureFib(r *rig, _ int) error { return r.compute(30, 832040) }

func measureLoop(r *rig, n int) error { return r.compute(n, n/7*21+(n%7)*(n%7-1)/2) }

func measureTable(r *rig, n int) error { return r.compute(n, n*(n-1)/2) }

// compute times the function of compute.spl that has the workload's name.
func (r *rig) compute(n, want int) error {
	const name = "scripts/compute.spl"
	source, _ := scripts.ReadFile(name) // embedded
	program, _, err := lang.Compile(name, source, lang.Options{})
	if err != nil {
		return err
	}
	var output strings.Builder
	runtime.GC()
	began := time.Now()
	if err := program.Run(r.ctx, lang.Config{Args: []string{r.workload, strconv.Itoa(n)}, Stdout: &output}); err != nil {
		return err
	}
	ms := millis(began)
	if err := verify(r.workload, output.String(), want); err != nil {
		return err
	}
	r.driver = "none"
	return r.report("", n, ms, "ms")
}
