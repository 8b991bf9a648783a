package bench

import (
	"flag"
	"strings"
	"testing"
)

var storeURL = flag.String("db", "", "the store for BenchmarkWorkload")

// BenchmarkWorkload is for profiling: go test -bench Workload/W2 -benchtime 10000x -cpuprofile cpu.out
func BenchmarkWorkload(b *testing.B) {
	for _, name := range Names() {
		b.Run(name, func(b *testing.B) {
			report := func(f Figure) error {
				b.ReportMetric(f.Value, f.Workload+"_"+strings.ReplaceAll(f.Unit, " ", "_"))
				return nil
			}
			options := Options{DB: *storeURL, Only: []string{name}, N: b.N, Program: "bose", Report: report, Progress: func(int, int) {}}
			if err := Run(b.Context(), options); err != nil {
				b.Fatal(err)
			}
		})
	}
}
