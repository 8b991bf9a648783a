package bench

import (
	"fmt"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops"
)

// borrowStore makes ready a store that the user named. It must have no live
// process, since the rig's dispatchers would run it, some on a clock of their own.
func (r *rig) borrowStore() error {
	settings, err := config.Load(config.Overrides{Home: r.home, DB: r.DB})
	if err != nil {
		return err
	}
	if err := ops.Init(r.ctx, settings); err != nil {
		return err
	}
	o, err := ops.Open(r.ctx, settings, ops.Options{})
	if err != nil {
		return err
	}
	defer o.Close()
	live, err := o.AllProcesses(r.ctx, ops.Filter{}, 1)
	if err != nil {
		return err
	}
	if len(live) > 0 {
		return fmt.Errorf("the store %s has the live process %q, which a benchmark would run: name an empty store, or leave out --db", settings.DB, live[0].ID)
	}
	r.driver = settings.DB.Driver
	return nil
}
