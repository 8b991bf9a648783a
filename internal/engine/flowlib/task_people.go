package flowlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// readAudience reads the options of flow_task that say whom it is for, and how urgent it is.
func (c call) readAudience(task *model.Task) (err error) {
	task.Assignee, err = optionalID("assignee", c.Option("assignee"))
	if err != nil {
		return err
	}
	task.Group, err = optionalID("group", c.Option("group"))
	if err != nil {
		return err
	}
	task.NotBy, err = barredNames(c.Option("not_by"))
	if err != nil || !c.Option("priority").Defined() {
		return err
	}
	task.Priority, err = model.ParsePriority(label(c.Option("priority")))
	return err
}

// barredNames reads not_by: a name, an earlier answer, or a list of them. A name that
// is missing is an error, since it would let in the very person whom it was to keep out.
func barredNames(v lang.Value) (names []string, err error) {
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
			name, err := barredName(signer)
			if err != nil {
				return nil, err
			}
			names = append(names, name)
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		return nil, fmt.Errorf("not_by: has %d names: give at most %d", len(names), most)
	}
	return names, nil
}

func isAnswer(v lang.Value) bool {
	return v.Kind() == lang.KindContainer && v.Get("by").Defined() && v.Get("values").Defined()
}

func barredName(v lang.Value) (string, error) {
	name, err := text("name in not_by:", v)
	if err != nil {
		return "", err
	}
	name = strings.TrimSpace(name)
	if name == "" {
		return "", errors.New("a name in not_by: is missing: give the name of each person who may not answer")
	}
	return model.FoldName(name), model.CheckID("name in not_by:", name)
}

// reminders reads remind: a time, or a list of times. Those at or after the deadline could never come, and are left out.
func (c call) reminders(until time.Time) (times []time.Time, err error) {
	const most = 100
	listed := items(c.Option("remind"))
	if len(listed) > most {
		return nil, fmt.Errorf("remind: has %d times: give at most %d", len(listed), most)
	}
	for _, item := range listed {
		at, err := c.dueTime(item)
		if err != nil {
			return nil, fmt.Errorf("remind: %w", err)
		}
		if until.IsZero() || at.Before(until) {
			times = append(times, scheduler.Storable(at).UTC())
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal), nil
}
