package store_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A sample is a process with all that a filter can ask of it.
type sample struct {
	id, colour, number string
	status             model.Status
	created            time.Time
}

// stock stores n processes, the oldest first. Half are red, and each number is shared by two.
func (r *rig) stock(n int) (all []sample) {
	began := r.tick()
	for i := range n {
		s := sample{fmt.Sprintf("Odr-%d", i), []string{"Red", "Blue"}[i%2], fmt.Sprint(i / 2), model.Done, began.Add(time.Duration(i) * time.Second)}
		if i%7 == 0 {
			s.status = model.Sleeping
		}
		all = append(all, s)
	}
	r.ok(store.Split(r.t.Context(), r.Store, all, func(s sample) string { return s.id }, func(shard *store.Store, some []sample) error {
		return shard.Write(r.t.Context(), func(t *store.Tx) {
			for chunk := range slices.Chunk(some, 500) {
				var args []any
				var ids []string
				for _, s := range chunk {
					args, ids = append(args, s.id, "order.spl", 1, string(s.status), s.created, s.created), append(ids, s.id)
				}
				t.InsertRows("INSERT INTO bose_process (process_id, script, version, status, created_at, updated_at)", 6, args, "")
				var rows facts.Rows
				stored := processes.ByID(t.Query, ids)
				for _, s := range chunk {
					start := model.Submission{Tags: []model.Tag{{Name: "colour", Value: s.colour}}}
					start.Data = fmt.Sprintf(`{"n": %s, "colour": %q}`, s.number, s.colour)
					rows.AddStart(stored[s.id].Key, &start)
				}
				rows.Insert(t)
			}
		})
	}))
	if r.onServer() {
		r.ok(r.Read(r.t.Context(), func(q *store.Query) {
			analyze := map[bool]string{true: "ANALYZE ", false: "ANALYZE TABLE "}[r.Dialect.Returning]
			q.Exec(analyze + "bose_process")
			q.Exec(analyze + "bose_fact")
		}))
	}
	return all
}

func (s sample) matches(f views.ProcessFilter) bool {
	text := strings.ToLower(f.Search.Text)
	found := strings.Contains(strings.ToLower(s.id), text) || strings.EqualFold(s.colour, text) || f.Search.InData && s.number == text
	return found && (f.Ended || !s.status.Ended()) && (len(f.Tags) == 0 || strings.EqualFold(f.Tags[0].Value, s.colour)) &&
		!s.created.Before(f.Since) && (f.Until.IsZero() || s.created.Before(f.Until))
}

func (r *rig) listed(f views.ProcessFilter, limit int) (ids []string, last model.Position) {
	found, err := views.Processes(r.t.Context(), r.Store, f, limit)
	r.ok(err)
	for _, p := range found {
		ids, last = append(ids, p.ID), p.Position
	}
	return ids, last
}

func TestFindingAmongManyProcesses(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		all := r.stock(views.SearchedIDs + 300)
		r.anyIndexGivesTheSameProcesses(all)
		r.aNarrowFilterScansNothing()
		if r.Sharded() { // no shard has that many
			return
		}
		for text, want := range map[string][]string{"ODR-5": {"Odr-5999"}, "Odr-0": {"Odr-0"}, "dr-0": nil} {
			got, _ := r.listed(views.ProcessFilter{Ended: true, Search: views.Search{Text: text, NewestIDs: true}}, 1)
			equal(t, "the newest ids, and whole ones, with "+text, got, want)
		}
	})
}

func (r *rig) anyIndexGivesTheSameProcesses(all []sample) {
	random := rand.New(rand.NewPCG(17, 0))
	sometimes := func() bool { return random.IntN(2) == 0 }
	for range 25 {
		f := views.ProcessFilter{Ended: sometimes(), Search: views.Search{InData: sometimes(), Text: []string{"", "RED", "77", "odr-12", "4321"}[random.IntN(5)]}}
		if sometimes() {
			f.Tags = []model.Tag{{Name: "colour", Value: []string{"blue", "RED", "green"}[random.IntN(3)]}}
		}
		if sometimes() {
			f.Since = all[random.IntN(len(all))].created
			f.Until = f.Since.Add(time.Duration(random.IntN(5000)) * time.Second)
		}
		var want []string
		for _, s := range slices.Backward(all) {
			if s.matches(f) {
				want = append(want, s.id)
			}
		}
		total, _, err := views.CountProcesses(r.t.Context(), r.Store, f)
		r.ok(err)
		equal(r.t, fmt.Sprintf("the count of %+v", f), total, len(want))
		got, last := r.listed(f, 20)
		if f.Before = last; len(got) > 0 {
			more, _ := r.listed(f, 20)
			got = append(got, more...)
		}
		equal(r.t, fmt.Sprintf("two pages of %+v", f), got, want[:min(40, len(want))])
	}
}

func (r *rig) aNarrowFilterScansNothing() {
	filters := []views.ProcessFilter{
		{Narrowing: views.Narrowing{Tags: []model.Tag{{Name: "colour", Value: "green"}}}},
		{Narrowing: views.Narrowing{Schedule: "nightly"}},
		{Paused: new(true)},
	}
	if !r.onServer() { // a server's plan counts the newest ids, which a search is meant to read
		filters = append(filters, views.ProcessFilter{Search: views.Search{Text: "77", InData: true, NewestIDs: true}})
	}
	for _, f := range filters {
		f.Ended = true
		for statement, args := range r.record(func() { r.listed(f, 50) }) {
			if !strings.Contains(statement, " found ") {
				continue
			}
			scans := slices.DeleteFunc(r.scans(statement, args), func(s string) bool { return s == "SCAN found" || s == "SCAN part" })
			if len(scans) > 0 || strings.Contains(statement, "bose_process_status") {
				r.t.Errorf("%s\nreads %q", statement, scans)
			}
		}
	}
}
