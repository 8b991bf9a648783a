package flowlib

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

func flowJob(c call) (lang.Value, error) {
	queue, err := requiredID("queue", c.Arg(0))
	if err != nil {
		return undef, err
	}
	if also := c.Option("queue"); also.Defined() && also.Text() != queue {
		return undef, fmt.Errorf("the job is for the queue %q, and queue: names another: a job waits in one, so leave queue: out", queue)
	}
	input, err := c.data("input", c.Arg(1))
	if err != nil {
		return undef, err
	}
	return c.await(model.Job, model.CommandSpec{Input: []byte(cmp.Or(input, "null"))}, state.Wait{Kind: model.WaitJob, Subject: queue})
}

// place reads the options that put a call in a call queue. A job's queue is its wait's subject.
func (c call) place(w state.Wait) (place model.Place, err error) {
	place.Queue = w.Subject
	if w.Kind != model.WaitJob {
		place.Queue, err = optionalID("queue", c.Option("queue"))
	}
	if err != nil {
		return place, err
	}
	place.Key, err = optionalID("queue_key", c.Option("queue_key"))
	if err != nil {
		return place, err
	}
	priority := c.Option("priority")
	if place.Queue == "" && (place.Key != "" || priority.Defined()) {
		return place, errors.New("queue_key: and priority: order the calls of one queue: give queue: as well")
	}
	n := priority.Int()
	if priority.Defined() && (!priority.IsNumber() || float64(n) != priority.Float() || n < -model.MaxPriority || n > model.MaxPriority) {
		return place, fmt.Errorf("priority is %q: give a whole number from -%d to %[2]d, where a higher one goes first", label(priority), model.MaxPriority)
	}
	place.Priority = int(n)
	return place, nil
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
