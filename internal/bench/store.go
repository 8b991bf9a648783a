package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

// borrowStore prepares a store that the user named. It must have no live process, since the rig's dispatchers would
// run that too, some with a false clock.
func (r *rig) borrowStore() error {
	if err := upkeep.Init(r.ctx, r.settings); err != nil {
		return err
	}
	o, err := ops.Open(r.ctx, r.settings, ops.Options{})
	if err != nil {
		return err
	}
	defer o.Close()
	live, err := processes.All(r.ctx, o, processes.Filter{}, 1)
	if err != nil {
		return err
	}
	if len(live) > 0 {
		return fmt.Errorf("the store %s has the live process %q, which a benchmark would run: name an empty store, or leave out --db", r.settings.DB, live[0].ID)
	}
	r.clear = r.clearStore
	return nil
}

// clearStore removes the processes of the embedded scripts, ended or not.
func (r *rig) clearStore() error {
	ctx := context.WithoutCancel(r.ctx)
	o, err := ops.Open(ctx, r.settings, ops.Options{})
	if err != nil {
		return err
	}
	defer o.Close()
	for _, script := range flowScripts() {
		live, err := processes.All(ctx, o, processes.Filter{Script: script}, 0)
		if err != nil {
			return err
		}
		for _, p := range live {
			if _, err := repairs.Cancel(ctx, o, p.ID, model.Seen{}, true, ""); err != nil {
				return err
			}
		}
		// The age is negative, since sleepers end on a clock that was set to dawn.
		if _, err := upkeep.Purge(ctx, o, upkeep.PurgePlan{Script: script, OlderThan: time.Since(dawn.AddDate(1, 0, 0))}, nil); err != nil {
			return err
		}
	}
	return nil
}

// countIncidents counts those of the rig's store.
func (r *rig) countIncidents() (int, error) {
	o, err := ops.Open(r.ctx, r.settings, ops.Options{})
	if err != nil {
		return 0, err
	}
	defer o.Close()
	status, err := upkeep.StatusOf(r.ctx, o, 1)
	return status.Queue.Incidents, err
}
