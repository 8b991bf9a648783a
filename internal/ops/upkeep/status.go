// Package upkeep looks after an installation as a whole: its making, health, backups and purges.
package upkeep

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
	"github.com/bose-workflow/bose/internal/store/views"
)

// Status is the health of an installation.
type Status struct {
	Store       string                 `json:"store"` // its URL, without the password
	Dispatchers []views.Dispatcher     `json:"dispatchers"`
	Processes   ProcessCounts          `json:"processes"`
	Queue       QueueCounts            `json:"queue"`
	Commands    CommandCounts          `json:"commands"`
	Incidents   []processes.QueueEntry `json:"incidents"` // the newest
	Failed      []processes.QueueEntry `json:"failed"`    // the newest triggers that failed without an incident
	// KeptDeliveries counts the deliveries of webhooks that no process took.
	KeptDeliveries int `json:"kept_deliveries"`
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

// StatusOf reports on the installation, with at most limit triggers in each list.
func StatusOf(ctx context.Context, o *ops.Ops, limit int) (Status, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Status{}, err
	}
	dispatchers, err := views.Dispatchers(ctx, o.Store)
	if err != nil {
		return Status{}, err
	}
	t, err := views.Count(ctx, o.Store)
	if err != nil {
		return Status{}, err
	}
	incidents, alone, err := views.Failures(ctx, o.Store, limit)
	if err != nil {
		return Status{}, err
	}
	kept, err := webhooks.CountKept(ctx, o)
	if err != nil {
		return Status{}, err
	}
	n := t.Processes
	return Status{
		Store: o.Settings.DB.String(),
		Dispatchers: ops.Mapped(dispatchers, func(d views.Dispatcher) views.Dispatcher {
			d.Started = v.Local(d.Started)
			return d
		}),
		Processes: ProcessCounts{
			Live: n[model.Pending] + n[model.Sleeping] + n[model.Errored], Pending: n[model.Pending], Errored: n[model.Errored],
			Done: n[model.Done], Cancelled: n[model.Cancelled],
		},
		Queue:     QueueCounts{Due: t.Due, Later: t.Later, Parked: t.Parked, Kept: t.Kept, Incidents: t.Incidents, Failed: t.Failed, Lag: t.Lag.Seconds()},
		Commands:  CommandCounts{Queued: t.Launchable, Running: t.Launched},
		Incidents: ops.DescribeAll(v, incidents, processes.DescribeTrigger),
		Failed:    ops.DescribeAll(v, alone, processes.DescribeTrigger),

		KeptDeliveries: kept,
	}, nil
}
