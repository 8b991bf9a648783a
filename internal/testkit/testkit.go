// Package testkit gives tests the real parts: a database, its server, an
// installation, and the built program with its dispatcher.
//
// Nothing that it starts outlives the test, or the test binary however that
// ends, so a package needs no TestMain. It imports nothing of BOSE's but the
// settings, so the tests inside any package can use it. Package inproc adds the
// parts that run inside the test binary.
package testkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long any one step may take, on a machine that is busy with much else.
const Patience = 3 * time.Minute

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNotInstalled) {
		Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
}

// ErrorOf drops a call's result, and keeps its error.
func ErrorOf[T any](_ T, err error) error { return err }

var errNotInstalled = errors.New("not installed")

// Missing ends a test that needs something which this machine lacks. It skips
// the test and says so, unless CI is true: there nothing may go untested.
func Missing(t testing.TB, what string) {
	t.Helper()
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); ci {
		t.Fatalf("%s; with CI=true that is a failure", what)
	}
	fmt.Fprintf(os.Stderr, "SKIPPED %s: %s\n", t.Name(), what)
	t.Skip(what)
}

// Until waits for a condition, and ends the test if patience runs out first.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Within(Patience, 20*time.Millisecond, holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Within polls a condition, and says whether it came in time.
func Within(limit, every time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(every) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Context ends with the test, or when patience runs out.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// An Output collects text that a test reads while it is still being written.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A Clock stands still until a test moves it.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// NewClock makes a clock that shows the time given.
func NewClock(now time.Time) *Clock { return &Clock{now: now} }

// Now reads the clock.
func (c *Clock) Now() time.Time { return c.Advance(0) }

// Advance moves the clock, and gives its new time.
func (c *Clock) Advance(by time.Duration) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(by)
	return c.now
}
