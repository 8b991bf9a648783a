package repairs

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	repairstore "github.com/bose-workflow/bose/internal/store/repairs"
)

// A Pause says how a process stands after a pause or a resume.
type Pause struct {
	ID      string `json:"id"`
	Paused  bool   `json:"paused"`
	Changed bool   `json:"changed"` // it was not that way already
	// Running says that a turn which began before the pause has not ended yet. No other will follow it.
	Running bool `json:"running,omitempty"`
}

// turnPatience is how long a pause waits for a turn that is under way.
const turnPatience = 10 * time.Second

// SetPaused pauses or resumes a process. A pause lets a turn that is under way commit, and waits
// for that: stopping it would repeat what it has done outside.
func SetPaused(ctx context.Context, o *ops.Ops, id string, seen model.Seen, paused bool, by string) (Pause, error) {
	change, err := repairstore.SetPaused(ctx, o.Store, id, seen, paused, by)
	p := Pause{ID: id, Paused: paused, Changed: change.Changed}
	if err != nil || !paused {
		return p, o.Explain(ctx, err)
	}
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		var leased bool
		p.Running, leased, err = repairstore.TurnGoesOn(ctx, o.Store, change)
		if err != nil || !leased || time.Since(began) > turnPatience {
			return p, err
		}
	}
}
