package bench

import (
	"slices"
	"testing"
)

func TestEachSearchOfTheBenchmarkFindsWhatItShould(t *testing.T) {
	if got, err := collect(t, Options{Only: []string{"find"}, N: 230}); err != nil || !slices.Contains(got, "find-number") || !slices.Contains(got, "find-totals") {
		t.Errorf("got %v, %v", got, err)
	}
}
