package flowlib

import (
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// readAudience reads the options of flow_task that say whom it is for, and how urgent it is.
func (c call) readAudience(task *model.Task) {
	task.Assignee = c.optionalID("assignee", c.Option("assignee"))
	task.Group = c.optionalID("group", c.Option("group"))
	task.NotBy = c.barredNames(c.Option("not_by"))
	if v := c.Option("priority"); v.Defined() {
		var err error
		task.Priority, err = model.ParsePriority(label(v))
		c.fail(err)
	}
}

// barredNames reads not_by: a name, an earlier answer, or a list of them. A name that
// is missing is an error, since it would let in the very person whom it was to keep out.
func (r *reader) barredNames(v lang.Value) (names []string) {
	const most = 100
	listed := items(v)
	if isAnswer(v) {
		listed = []lang.Value{v}
	}
	for _, item := range listed {
		signers := []lang.Value{item}
		if isAnswer(item) {
			signers = slices.DeleteFunc([]lang.Value{item.Get("by"), item.Get("on_behalf_of")}, func(name lang.Value) bool { return !name.Defined() })
		}
		for _, signer := range signers {
			names = append(names, r.barredName(signer))
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		r.failf("not_by: has %d names: give at most %d", len(names), most)
	}
	return names
}

func isAnswer(v lang.Value) bool {
	return v.Kind() == lang.KindContainer && v.Get("by").Defined() && v.Get("values").Defined()
}

func (r *reader) barredName(v lang.Value) string {
	const what = "name in not_by:"
	name := strings.TrimSpace(r.text(what, v))
	if name == "" {
		r.failf("a name in not_by: is missing: give the name of each person who may not answer")
	}
	r.fail(model.CheckID(what, name))
	return model.FoldName(name)
}

// reminders reads remind: a time, or a list of times. Those at or after the deadline could never come, and are left out.
func (c call) reminders(until time.Time) (times []time.Time) {
	const most = 100
	listed := items(c.Option("remind"))
	if len(listed) > most {
		c.failf("remind: has %d times: give at most %d", len(listed), most)
	}
	c.within("remind: ", func() {
		for _, item := range listed {
			at := c.dueTime(item)
			if until.IsZero() || at.Before(until) {
				times = append(times, scheduler.Storable(at).UTC())
			}
		}
	})
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal)
}
