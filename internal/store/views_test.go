package store_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/views"
)

func TestPagesGoByAgeWhereverTheProcessesLive(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		var ids []string
		for i := range 11 {
			ids = append(ids, fmt.Sprint("p", i))
			r.send(starting(ids[i], ""))
		}
		var listed []string
		for f := (views.ProcessFilter{Ended: true}); ; {
			page, err := views.Processes(t.Context(), r.Store, f, 3)
			r.ok(err)
			if len(page) == 0 {
				break
			}
			for _, p := range page {
				listed = append(listed, p.ID)
			}
			f.Before, _ = model.ParsePosition(page[len(page)-1].Position.String())
		}
		slices.Reverse(listed)
		equal(t, "the list, from its end", listed, ids)

		total, newest, err := views.CountProcesses(t.Context(), r.Store, views.ProcessFilter{})
		r.ok(err)
		equal(t, "the count", total, len(ids))
		r.send(starting("a", "")) // these two live on different shards
		r.send(starting("b", ""))
		newest.Key++
		var picked []string
		for after := (model.Position{}); ; {
			page, err := views.Pick(t.Context(), r.Store, views.ProcessFilter{Before: newest}, after, 4)
			r.ok(err)
			if len(page) == 0 {
				break
			}
			for _, p := range page {
				picked, after = append(picked, p.ID), p.Position
			}
		}
		equal(t, "those that were counted", picked, ids)
	})
}
