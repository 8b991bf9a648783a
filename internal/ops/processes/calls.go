package processes

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/views"
)

// InQueue says how a call or a job stands in its call queue.
type InQueue struct {
	Name      string        `json:"name"`
	Status    queues.Status `json:"status"`
	HeldUntil time.Time     `json:"held_until,omitzero"`
	Waits     bool          `json:"waits"`              // it is due, and waits for the queue or for a worker
	Running   bool          `json:"running"`            // a try is in progress
	Progress  string        `json:"progress,omitempty"` // what the job's worker last said
}

// addCalls adds how the call of each subprocess stands.
func addCalls(ctx context.Context, v *ops.View, subprocesses []Subprocess, calls map[model.WaitID]views.Call) (err error) {
	seen := map[string]callqueues.Queue{}
	for i := range subprocesses {
		s := &subprocesses[i]
		call := calls[s.WaitSerial]
		s.Tries, s.LastError, s.NextTry = call.Tries, call.LastError, v.Local(call.Next)
		if call.Queue == "" {
			continue
		}
		if seen[call.Queue].Name == "" {
			seen[call.Queue], err = callqueues.Find(ctx, v.Store, call.Queue)
		}
		if err != nil {
			return err
		}
		queue := seen[call.Queue]
		s.Queue = &InQueue{Name: queue.Name, Status: queues.StatusOf(queue), HeldUntil: v.Local(queue.HeldUntil), Waits: call.Queued, Running: call.Running}
		if !v.Withholds {
			s.Queue.Progress = call.Progress
		}
	}
	return nil
}
