package dispatch

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bose-workflow/bose/lang"
)

func TestAVersionIsLoadedOnceUnlessThatFailsOrTheCacheIsFull(t *testing.T) {
	var cache programCache
	var loads atomic.Int32
	get := func(version, size int, failure error) {
		_, err := cache.get("order.spl", version, func() (*lang.Program, int, error) {
			loads.Add(1)
			return nil, size, failure
		})
		if !errors.Is(err, failure) {
			t.Errorf("version %d: got %v, want %v", version, err, failure)
		}
	}
	expectLoads := func(when string, want int32) {
		if got := loads.Swap(0); got != want {
			t.Errorf("%s: %d loads, want %d", when, got, want)
		}
	}

	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() { get(1, 100, nil) })
	}
	callers.Wait()
	expectLoads("ten callers", 1)

	get(2, 0, errors.New("the store is away"))
	get(2, 100, nil)
	get(1, 100, nil)
	expectLoads("a failure", 2)

	get(3, programBytes, nil)
	get(4, 100, nil)
	get(1, 100, nil)
	expectLoads("a full cache", 3)
}
