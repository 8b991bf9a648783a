package web

import (
	"fmt"
	"net/http"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
)

// BenchmarkPages reads a store of 100,000 real processes. Half wait for a task,
// and half are orders. One in a hundred holds a lock, and as many have an incident.
func BenchmarkPages(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkPages(b, newSite(b)) })
	b.Run("mysql", func(b *testing.B) { benchmarkPages(b, siteOn(b, testkit.MySQL(b))) })
}

func benchmarkPages(b *testing.B, s *site) {
	s.home.InstallPainter()
	var starts errgroup.Group
	starts.SetLimit(512)
	for i := range 50_000 {
		starts.Go(func() error {
			_, err := triggers.Start(b.Context(), s.Ops, "expense", 0, fmt.Sprint("exp_", i), model.Submission{Trigger: model.Trigger{Data: `{"title": "A trip", "details": "Osaka", "approver": "sato"}`}})
			return err
		})
		starts.Go(func() error {
			id, t := fmt.Sprint("odr_", i), model.Submission{Trigger: model.Trigger{Data: `{"item": "green tea", "quantity": 12}`}}
			if i%50 == 0 {
				t.Lock = id
			}
			_, err := triggers.Start(b.Context(), s.Ops, "order", 0, id, t)
			if err == nil && i%50 == 1 {
				_, err = triggers.Continue(b.Context(), s.Ops, id, "warehouse", model.Token{}, model.Submission{Trigger: model.Trigger{Code: "parcels = 0;"}})
			}
			return err
		})
	}
	s.check(starts.Wait())
	s.settle()
	for _, c := range []struct {
		role ops.Role
		path string
	}{
		{ops.RoleAdmin, "/"}, {ops.RoleAdmin, "/processes"}, {ops.RoleAdmin, "/processes?status=error"}, {ops.RoleAdmin, "/processes?status=done"},
		{ops.RoleAdmin, "/processes?script=order.spl&q=_49999"}, {ops.RoleAdmin, "/processes?q=nothing"}, {ops.RoleAdmin, "/process?id=odr_51"},
		{ops.RoleAdmin, "/process/trace.svg?id=odr_51"}, {ops.RoleAdmin, "/scripts"}, {ops.RoleAdmin, "/script?name=order.spl"}, {ops.RoleAdmin, "/locks"},
		{ops.RoleAdmin, "/schedules"}, {ops.RoleAdmin, "/inbox"}, {ops.RoleAssignee, "/inbox"}, {ops.RoleAssignee, "/task?id=exp_5"},
	} {
		b.Run(string(c.role)+":"+c.path, func(b *testing.B) {
			for b.Loop() {
				if got := s.ask(c.role, http.MethodGet, c.path, nil); got.status != http.StatusOK {
					b.Fatal(got.status, got.body)
				}
			}
		})
	}
}
