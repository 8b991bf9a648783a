package ops

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// Status is the health of an installation.
type Status struct {
	Store       string        `json:"store"` // its URL, without the password
	Dispatchers []Dispatcher  `json:"dispatchers"`
	Processes   ProcessCounts `json:"processes"`
	Queue       QueueCounts   `json:"queue"`
	Commands    CommandCounts `json:"commands"`
	Incidents   []QueueEntry  `json:"incidents"` // the newest
	Failed      []QueueEntry  `json:"failed"`    // the newest triggers that failed without an incident
}

// A Dispatcher is one whose lease has not run out.
type Dispatcher struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
}

// ProcessCounts counts processes. Live includes Pending and Errored.
type ProcessCounts struct {
	Live      int `json:"live"`
	Pending   int `json:"pending"`
	Errored   int `json:"error"`
	Done      int `json:"done"`
	Cancelled int `json:"cancelled"`
}

// QueueCounts counts triggers.
type QueueCounts struct {
	Due       int     `json:"due"`    // the queue's depth
	Later     int     `json:"later"`  // not due yet
	Parked    int     `json:"parked"` // waiting for a lock
	Kept      int     `json:"kept"`   // for a later wait, or behind a start or an incident
	Incidents int     `json:"incidents"`
	Failed    int     `json:"failed"` // without an incident
	Lag       float64 `json:"lag"`    // seconds since the oldest due trigger fell due
}

// CommandCounts counts external commands.
type CommandCounts struct {
	Queued  int `json:"queued"`
	Running int `json:"running"`
}

// Status reports on the installation, with at most limit triggers in each list.
func (o *Ops) Status(ctx context.Context, limit int) (Status, error) {
	v, err := o.look(ctx)
	if err != nil {
		return Status{}, err
	}
	dispatchers, err := o.store.Dispatchers(ctx)
	if err != nil {
		return Status{}, err
	}
	t, err := o.store.Totals(ctx)
	if err != nil {
		return Status{}, err
	}
	incidents, alone, err := o.store.Failures(ctx, limit)
	if err != nil {
		return Status{}, err
	}
	n := t.Processes
	return Status{
		Store: o.settings.DB.String(),
		Dispatchers: mapped(dispatchers, func(d store.DispatcherView) Dispatcher {
			return Dispatcher{Host: d.Host, PID: d.PID, Started: v.local(d.Started)}
		}),
		Processes: ProcessCounts{
			Live: n[model.Pending] + n[model.Sleeping] + n[model.Errored], Pending: n[model.Pending], Errored: n[model.Errored],
			Done: n[model.Done], Cancelled: n[model.Cancelled],
		},
		Queue:     QueueCounts{Due: t.Due, Later: t.Later, Parked: t.Parked, Kept: t.Kept, Incidents: t.Incidents, Failed: t.Failed, Lag: t.Lag.Seconds()},
		Commands:  CommandCounts{Queued: t.Launchable, Running: t.Launched},
		Incidents: mapped(incidents, v.queueEntry),
		Failed:    mapped(alone, v.queueEntry),
	}, nil
}

// Served says whether any dispatcher is alive.
func (o *Ops) Served(ctx context.Context) (bool, error) {
	dispatchers, err := o.store.Dispatchers(ctx)
	return len(dispatchers) > 0, err
}
