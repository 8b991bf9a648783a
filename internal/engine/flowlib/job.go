package flowlib

import (
	"cmp"
	"fmt"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

func flowJob(c call) (lang.Value, error) {
	queue := c.requiredID("queue", c.Arg(0))
	if also := c.Option("queue"); also.Defined() && also.Text() != queue {
		c.failf("the job is for the queue %q, and queue: names another: a job waits in one, so leave queue: out", queue)
	}
	input := cmp.Or(c.data("input", c.Arg(1)), "null")
	return c.await(model.Job, model.CommandSpec{Input: []byte(input)}, state.Wait{Kind: model.WaitJob, Subject: queue})
}

// place reads the options that put a call in a call queue. A job's queue is its wait's subject.
func (c call) place(w state.Wait) model.Place {
	queue := w.Subject
	if w.Kind != model.WaitJob {
		queue = c.optionalID("queue", c.Option("queue"))
	}
	key, priority := c.optionalID("queue_key", c.Option("queue_key")), c.Option("priority")
	if queue == "" && (key != "" || priority.Defined()) {
		c.failf("queue_key: and priority: order the calls of one queue: give queue: as well")
	}
	if priority.Defined() && !isWhole(priority, -model.MaxPriority, model.MaxPriority) {
		c.failf("priority is %q: give a whole number from -%d to %[2]d, where a higher one goes first", label(priority), model.MaxPriority)
	}
	return model.Place{Queue: queue, Key: key, Priority: int(priority.Int())}
}

// applyJobResult ends the wait for a job with what its worker gave.
func applyJobResult(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess, result *model.CallResult) {
	var value lang.Value
	if result.Error == "" {
		var err error
		value, err = lang.ParseJSON(string(result.Output))
		if err != nil {
			result.Error = fmt.Sprint("the job was done, but its result cannot be read: ", err)
		}
	}
	if result.Error == "" {
		p.Waits.Wake(s, scheduler.By(tr, "result"), value)
		return
	}
	said := cmp.Or(string(result.Stderr), result.Error)
	result.Stderr = nil // the error quotes it already
	p.Waits.Throw(s, scheduler.By(tr, "failed"), lang.Throw(scheduler.JobEx, describeFailure(s, result), field("error", lang.Text(said))))
}
