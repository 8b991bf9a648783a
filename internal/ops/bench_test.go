package ops_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
	"github.com/bose-workflow/bose/internal/testkit"
)

// BenchmarkViews looks at a store with 100,000 ended processes and 100,000 asleep on a timer.
func BenchmarkViews(b *testing.B) {
	for _, driver := range testkit.Drivers() {
		b.Run(driver, func(b *testing.B) {
			db := testkit.NewDB(b, driver)
			benchmarkViews(b, open(b, db, ops.Options{}), testkit.Connect(b, db))
		})
	}
}

func benchmarkViews(b *testing.B, o *ops.Ops, pool *sql.DB) {
	_, err := pool.Exec(`CREATE TABLE digit (n INT);
		INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
		INSERT INTO bose_process (process_id, script, version, status, created_at, updated_at, snapshot)
		SELECT CONCAT('odr_', a.n, b.n, c.n, d.n, e.n, f.n), 'order.spl', 1, CASE f.n WHEN 0 THEN 'done' ELSE 'sleeping' END,
			'2027-01-01 00:00:00', '2027-01-01 00:00:00', CASE f.n WHEN 1 THEN '` + strings.Repeat("s", 300) + `' END
		FROM digit a, digit b, digit c, digit d, digit e, digit f WHERE f.n < 2;
		INSERT INTO bose_event (ACTIVATE_FG, due_at, process_key, kind, process_id)
		SELECT 'R', '2127-01-01 00:00:00', process_key, 'timer', process_id FROM bose_process WHERE status = 'sleeping'`)
	testkit.Check(b, err)
	ctx := b.Context()
	page := func(f processes.Filter) func() error {
		return func() error { return testkit.ErrorOf(processes.List(ctx, o, f, "", 100)) }
	}
	for _, view := range []struct {
		name string
		look func() error
	}{
		{"live", page(processes.Filter{})},
		{"all", page(processes.Filter{Ended: true})},
		{"errors", page(processes.Filter{Status: model.Errored})},
		{"running", page(processes.Filter{Status: model.Running})},
		{"rare-script", page(processes.Filter{Script: "refund"})},
		{"search", page(processes.Filter{Search: "_99999", Ended: true})},
		{"show", func() error { return testkit.ErrorOf(processes.Show(ctx, o, "odr_123450")) }},
		{"status", func() error { return testkit.ErrorOf(upkeep.StatusOf(ctx, o, 20)) }},
		{"scripts", func() error { return testkit.ErrorOf(scripts.List(ctx, o)) }},
		{"locks", func() error { return testkit.ErrorOf(locks.List(ctx, o)) }},
		{"unknown-id", func() error {
			if err := testkit.ErrorOf(processes.Show(ctx, o, "odr_12345x")); !errors.Is(err, ops.NotFound) {
				return errors.Join(errors.New("the id was not refused"), err)
			}
			return nil
		}},
	} {
		b.Run(view.name, func(b *testing.B) {
			for b.Loop() {
				testkit.Check(b, view.look())
			}
		})
	}
}
