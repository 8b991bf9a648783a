package bench

import (
	"bytes"
	"os"
	"testing"
)

func TestTheExplorerIsMeasuredOnTheExampleSaga(t *testing.T) {
	example, err := os.ReadFile("../../" + saga)
	if measured, _ := scripts.ReadFile(saga); err != nil || !bytes.Equal(measured, example) {
		t.Errorf("copy %s into internal/bench/scripts: %v", saga, err)
	}
	if got, err := collect(t, Options{Only: []string{"explore"}, N: 20}); err != nil || len(got) != 2 {
		t.Errorf("got %v, %v", got, err)
	}
}
