// Package alerts defines alerts, looks for what they are about, and tells their receivers.
//
// An alert watches the state of the store, and no turn does anything for it. So a flow costs
// the same with alerts as without, and a dispatcher that dies loses none: the next one sees the same state.
// An alert may be about any script, so a caller whose scope is limited to some sees none.
package alerts

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	alertstore "github.com/bose-workflow/bose/internal/store/alerts"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/registry"
)

// An Alert is one that has been added.
type Alert struct {
	Definition
	Firing []Trouble `json:"firing"` // what it has told of, and is not over
	// Undelivered counts its mails and POSTs that are still in the outbox, and Error is why the last try of one failed.
	Undelivered int       `json:"undelivered"`
	Error       string    `json:"error,omitempty"`
	Created     time.Time `json:"created"`
}

// Add stores an alert.
func Add(ctx context.Context, o *ops.Ops, d Definition) (Alert, error) {
	rule, err := d.rule()
	if err != nil {
		return Alert{}, err
	}
	if err := resolveScripts(ctx, o, &rule); err != nil {
		return Alert{}, o.Explain(ctx, err)
	}
	added, err := alertstore.Add(ctx, o.Store, d.Name, rule)
	if err != nil {
		return Alert{}, err
	}
	if !added {
		return Alert{}, ops.Refuse(ops.Conflict, "there is an alert %q already", d.Name).Offer("remove it first", "alert", "remove", d.Name)
	}
	return find(ctx, o, d.Name)
}

// resolveScripts gives scripts their full names. An alert for a mistyped one would stay silent for ever.
func resolveScripts(ctx context.Context, o *ops.Ops, rule *alertstore.Rule) (err error) {
	for i, script := range rule.Scripts {
		if err == nil && !strings.Contains(script, "*") {
			rule.Scripts[i], _, err = registry.Resolve(ctx, o.Store, script)
		}
	}
	if err == nil && rule.Start != "" {
		rule.Start, _, err = registry.Resolve(ctx, o.Store, rule.Start)
	}
	return err
}

// Remove deletes an alert, and what it has not delivered.
func Remove(ctx context.Context, o *ops.Ops, name string) error {
	if !namePattern().MatchString(name) {
		return noAlert(name)
	}
	removed, err := alertstore.Remove(ctx, o.Store, name)
	if err == nil && !removed {
		return noAlert(name)
	}
	return err
}

// List lists the alerts by name.
func List(ctx context.Context, o *ops.Ops) ([]Alert, error) {
	if caller.ScopeOf(ctx) != nil {
		return []Alert{}, nil
	}
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := alertstore.List(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	backlogs, err := alertstore.Backlogs(ctx, o.Store)
	return ops.Mapped(stored, func(a alertstore.Alert) Alert {
		told := slices.DeleteFunc(a.Episodes, func(e alertstore.Episode) bool { return !e.Told })
		firing := ops.Mapped(told, func(e alertstore.Episode) Trouble { return troubleOf(v, a, e) })
		return visible(o, Alert{definitionOf(a), firing, backlogs[a.Name].Waiting, backlogs[a.Name].Error, v.Local(a.Created)})
	}), err
}

// visible keeps the addresses from a viewer, and the error, which may quote them.
func visible(o *ops.Ops, a Alert) Alert {
	withheld := func(text string) string {
		if o.Withholds && text != "" {
			return "[withheld]"
		}
		return text
	}
	a.Mail, a.URL, a.Error = ops.Mapped(a.Mail, withheld), withheld(a.URL), withheld(a.Error)
	return a
}

func find(ctx context.Context, o *ops.Ops, name string) (Alert, error) {
	all, err := List(ctx, o)
	if err != nil {
		return Alert{}, err
	}
	i := slices.IndexFunc(all, func(a Alert) bool { return a.Name == name })
	if i < 0 {
		return Alert{}, noAlert(name)
	}
	return all[i], nil
}

func noAlert(name string) error {
	return ops.Refuse(ops.NotFound, "there is no alert %.70q", name).Offer("list the alerts", "alert", "list")
}

// Test queues a message that says it is a test. It takes the same way as a real one, but has a single try.
func Test(ctx context.Context, o *ops.Ops, name string) (Alert, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Alert{}, err
	}
	for range ops.RaceTries {
		saved, err := queueTest(ctx, v, name)
		if err != nil {
			return Alert{}, err
		}
		if saved {
			return find(ctx, o, name)
		}
	}
	return Alert{}, ops.Refuse(ops.Conflict, "the alert %q keeps changing: try again", name)
}

func queueTest(ctx context.Context, v *ops.View, name string) (saved bool, err error) {
	stored, listErr := alertstore.List(ctx, v.Store)
	now, clockErr := v.Store.Now(ctx)
	if err := errors.Join(listErr, clockErr); err != nil {
		return false, err
	}
	i := slices.IndexFunc(stored, func(a alertstore.Alert) bool { return a.Name == name })
	if i < 0 {
		return false, noAlert(name)
	}
	test := change{trial, beginEpisode(alertstore.Finding{Page: "/alerts"}, now)}
	return alertstore.Save(ctx, v.Store, stored[i], []alertstore.Message{compose(v, stored[i], test, now)})
}

// AwaitDelivery gives an alert once it has delivered everything or a try has failed, or as it is when patience runs out.
func AwaitDelivery(ctx context.Context, o *ops.Ops, name string, patience time.Duration) (Alert, error) {
	for deadline := time.Now().Add(patience); ; {
		a, err := find(ctx, o, name)
		if err != nil || a.Undelivered == 0 || a.Error != "" || time.Now().After(deadline) {
			return a, err
		}
		select {
		case <-ctx.Done():
			return a, ctx.Err()
		case <-time.After(o.Settings.Dispatcher.Poll):
		}
	}
}
