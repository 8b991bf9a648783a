package repairs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store/turns"
)

// Edited tells what a move or a set did. It is in the store by then, with or without a dispatcher.
type Edited struct {
	ID string `json:"id"`
	model.EditReport
}

// MoveTo withdraws the wait and the incidents of a subprocess, which then goes on from the statement
// on a line. values are for the variables whose declarations it passes over.
func MoveTo(ctx context.Context, o *ops.Ops, id, subprocess string, line int, values map[string]json.RawMessage, seen model.Seen, by string) (Edited, error) {
	if line < 1 {
		return Edited{}, ops.Refuse(ops.Invalid, "the line is %d: give a line number of the script, from 1", line)
	}
	return edit(ctx, o, id, model.Edit{Subprocess: subprocess, Line: line, Values: values, By: by}, seen, fmt.Sprintf("move %q to line %d", id, line))
}

// Set changes variables that a subprocess can see, all or none.
func Set(ctx context.Context, o *ops.Ops, id, subprocess string, values map[string]json.RawMessage, seen model.Seen, by string) (Edited, error) {
	if len(values) == 0 {
		return Edited{}, ops.Refuse(ops.Invalid, "name a variable to set, and its value")
	}
	return edit(ctx, o, id, model.Edit{Subprocess: subprocess, Values: values, By: by}, seen, fmt.Sprintf("set that in %q", id))
}

// editInterval is how often an edit looks whether a busy process's turn has ended.
const editInterval = 20 * time.Millisecond

// edit makes the change on a copy of the process, and commits it unless a turn came between. Then it starts over.
func edit(ctx context.Context, o *ops.Ops, id string, e model.Edit, seen model.Seen, what string) (Edited, error) {
	if err := checkEdit(o, id, e); err != nil {
		return Edited{}, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return Edited{}, err
	}
	reader := snapshots.NewReader(v)
	e.Wait = seen.Wait
	for began := time.Now(); time.Since(began) < UsualPatience; {
		read := time.Now()
		c, err := turns.ReadWhole(ctx, o.Store, id, false)
		if err != nil {
			return Edited{}, o.Explain(ctx, err)
		}
		if err := checkEditable(c, seen, what); err != nil {
			return Edited{}, err
		}
		// A line belongs to one version, so a later try must find the process and the version of the first.
		seen.Serial, seen.Version = c.Process.Key, c.Process.Version
		now, err := o.Store.Now(ctx)
		if err != nil {
			return Edited{}, err
		}
		out, report, err := reader.Engine.Edit(ctx, &c.Turn, e, now, reader.Programs(ctx))
		switch {
		case ctx.Err() != nil:
			return Edited{}, ctx.Err()
		case errors.Is(err, engine.ErrLeftWait):
			return Edited{}, ops.Changed(model.WaitChanged, "cannot %s: %v", what, err).Offer("see it", "show", id)
		case err != nil:
			return Edited{}, ops.Refuse(ops.Conflict, "cannot %s: %v", what, err).Offer("see where it stands", "show", id)
		}
		landed, err := turns.CommitEdit(ctx, o.Store, c, out, seen, asked(e), time.Second+2*time.Since(read))
		if err != nil || landed {
			return Edited{id, report}, o.Explain(ctx, err)
		}
		time.Sleep(editInterval)
	}
	return Edited{}, ops.Refuse(ops.Conflict, "cannot %s: it has been running for all of %v", what, UsualPatience).Offer("hold it first", "pause", id)
}

func asked(e model.Edit) turns.Asked {
	sent := struct {
		Subprocess string                     `json:"subprocess,omitempty"`
		Line       int                        `json:"line,omitempty"`
		Values     map[string]json.RawMessage `json:"values,omitempty"`
	}{e.Subprocess, e.Line, e.Values}
	if e.Line == 0 {
		return turns.Asked{Verb: "set", By: e.By, Sent: sent}
	}
	return turns.Asked{Verb: "move", By: e.By, Sent: sent}
}

func checkEdit(o *ops.Ops, id string, e model.Edit) error {
	if err := checkValueRights(o, e.Values); err != nil {
		return err
	}
	size := 0
	for name, value := range e.Values {
		size += len(name) + len(value)
	}
	if limit := o.Settings.Limits.Trigger; size > limit {
		return ops.Refuse(ops.TooLarge, "the values have %d bytes, and the limit is %d: raise [limits] trigger", size, limit)
	}
	return cmp.Or(ops.CheckOptionalID("subprocess id", e.Subprocess), ops.CheckID("process id", id))
}

func checkValueRights(o *ops.Ops, values map[string]json.RawMessage) error {
	if len(values) == 0 {
		return nil
	}
	return o.AdminOnly("give variables values")
}

func checkEditable(c *turns.WholeCopy, seen model.Seen, what string) error {
	switch p := c.Process; {
	case seen.Serial != 0 && seen.Serial != p.Key:
		return ops.Changed(model.ProcessChanged, "the process %q that you saw is gone, and another has its id now", p.ID)
	case p.Status.Ended():
		return ops.Refuse(ops.Conflict, "cannot %s: it has ended (%s)", what, p.Status)
	case seen.Version != 0 && seen.Version != p.Version:
		return ops.Changed(model.VersionChanged, "cannot %s: it is on version %d, not on version %d", what, p.Version, seen.Version)
	case c.UpgradeQueued:
		return ops.Changed(model.VersionChanged, "cannot %s: an upgrade of it is queued, so let a dispatcher make that first", what)
	case c.Unreadable != nil:
		return ops.Refuse(ops.Conflict, "cannot %s: %v", what, c.Unreadable)
	case len(p.Snapshot) == 0 && p.Status == model.Errored:
		return ops.Refuse(ops.Conflict, "cannot %s: its start has failed, so it has no place and no variables yet", what).
			Offer("correct its data", "retry", p.ID, "--data", "JSON")
	case len(p.Snapshot) == 0:
		return ops.Refuse(ops.Conflict, "cannot %s: it has not started, so it has no place and no variables yet", what)
	}
	return nil
}
