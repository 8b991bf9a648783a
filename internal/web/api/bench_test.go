package api

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
)

// BenchmarkRoutes reads a store in which 100,000 real processes each wait for a
// task with a deadline. One in a hundred holds a lock.
func BenchmarkRoutes(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkRoutes(b, newSite(b, testkit.SQLite(b))) })
	b.Run("mysql", func(b *testing.B) { benchmarkRoutes(b, newSite(b, testkit.MySQL(b))) })
}

func benchmarkRoutes(b *testing.B, s *site) {
	var starts errgroup.Group
	starts.SetLimit(512)
	for i := range 100_000 {
		id, t := fmt.Sprint("odr_", i), model.Submission{Trigger: model.Trigger{Data: `"sato"`}}
		if i%100 == 0 {
			t = model.Submission{Trigger: model.Trigger{Lock: id}}
		}
		starts.Go(func() error {
			_, err := triggers.Start(b.Context(), s.ops, "ask", 0, id, t)
			return err
		})
	}
	testkit.Check(b, starts.Wait())
	s.settle()
	for _, c := range []struct {
		role ops.Role
		path string
	}{
		{viewer, "processes"}, {viewer, "processes?status=error"}, {viewer, "processes?script=wait"}, {viewer, "processes?search=_99999&all"},
		{viewer, "processes/odr_5"}, {viewer, "processes/odr_5/log?all"}, {admin, "tasks"}, {assignee, "tasks"}, {admin, "tasks/odr_5"},
		{viewer, "status"}, {viewer, "scripts"}, {viewer, "locks"}, {viewer, "../../metrics"},
	} {
		b.Run(string(c.role)+":"+c.path, func(b *testing.B) {
			request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, s.url+path.Join(base, c.path), nil)
			testkit.Check(b, err)
			request.Header.Set("Authorization", "Bearer "+s.secrets[c.role])
			for b.Loop() {
				reply, err := http.DefaultClient.Do(request)
				testkit.Check(b, err)
				_, err = io.Copy(io.Discard, reply.Body)
				if reply.Body.Close(); err != nil || reply.StatusCode != http.StatusOK {
					b.Fatal(reply.Status, err)
				}
			}
		})
	}
}
