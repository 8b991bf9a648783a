// Package inproc gives tests a store and a dispatcher inside the test binary,
// where they can be given a clock or a stub, and the race detector sees them.
// It stands apart from testkit because it imports what it runs.
package inproc

import (
	"context"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
	"github.com/bose-workflow/bose/internal/testkit"
)

// Open creates the tables if need be, and connects to the store until the test ends.
func Open(t testing.TB, settings *config.Config, options ops.Options) *ops.Ops {
	t.Helper()
	testkit.Check(t, upkeep.Init(t.Context(), settings))
	o, err := ops.Open(t.Context(), settings, options)
	testkit.Check(t, err)
	t.Cleanup(func() { o.Close() })
	return o
}

// Compile registers a script.
func Compile(t testing.TB, o *ops.Ops, name, source string) {
	t.Helper()
	// The checker is left out, so that a test can store a script that fails when it runs.
	script, err := engine.New(o.Settings, nil, engine.Options{}).Compile(engine.Source{Path: name, Text: []byte(source)})
	testkit.Check(t, err)
	_, err = scripts.Register(t.Context(), o, script)
	testkit.Check(t, err)
}

// Settle runs a new dispatcher until nothing is due, and gives what scripts wrote.
func Settle(t testing.TB, settings *config.Config, options dispatch.Options) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var output testkit.Output
	options.UntilIdle, options.Output = true, &output
	testkit.Check(t, dispatch.Run(ctx, settings, options))
	testkit.Check(t, ctx.Err())
	return output.String()
}

// Serve runs a dispatcher until the test ends.
func Serve(t testing.TB, settings *config.Config, options dispatch.Options) {
	ended := make(chan error)
	go func() { ended <- dispatch.Run(t.Context(), settings, options) }()
	t.Cleanup(func() { testkit.Check(t, <-ended) })
}
