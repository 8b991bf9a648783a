package intake

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// mayStart is true for a start, and for a message that names a script.
func (p *Placement) mayStart() bool {
	return p.Kind == model.KindStart || p.Kind == model.KindMessage && p.Script != "" && p.Seen.Serial == 0
}

// startIfMissing makes the process of a message that names a script, unless it is there.
// The message and the start are then queued together, so neither can land alone.
func (pl *placer) startIfMissing(p *Placement) *store.Refusal {
	if p.Kind != model.KindMessage || !p.mayStart() || pl.processes[p.Process] != nil {
		return nil
	}
	refusal := pl.start(p)
	p.Receipt.Started = refusal == nil
	return refusal
}

// startRow gives the start that goes before such a message.
func (p *Placement) startRow() queue.Row {
	return queue.Row{
		Trigger: model.Trigger{Kind: model.KindStart, Subprocess: model.MainSubprocess},
		Process: p.Receipt.Key, ProcessID: p.Process, Script: p.Receipt.Script,
	}
}
