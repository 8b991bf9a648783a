// Package preview runs a copy of a process forward on the real engine, with a virtual clock and a
// queue in memory. It tells what the process would do, and neither stores anything nor acts on the outside.
package preview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A Subject is the process as the store holds it.
type Subject struct {
	Process model.Process
	// Triggers are all that could still apply, failed ones included, and Kept are those that are set aside.
	Triggers, Kept []model.Trigger
	Grants         []model.Grant
	Tasks          []model.Task // the open ones
}

// A Plan says what the outside world does. Each list is used up in its order.
type Plan struct {
	// Version, unless it is 0, is upgraded to first.
	Version int
	Choices model.UpgradeChoices
	// Messages arrive at once. Each has a Name and Data.
	Messages []model.Trigger
	Answers  []model.TaskAnswer
	Replies  []string  // JSON, for the calls whose results the script waits for
	Until    time.Time // zero lets the clock run as long as a time is set
}

// An End says why a preview stopped.
type End string

// The ends.
const (
	Done       End = "done"
	Cancelled  End = "cancelled"
	Failed     End = "error"   // the process would have an incident
	NeedsReply End = "reply"   // the last step is a call for which the plan has no reply
	Waits      End = "waiting" // nothing more happens by itself
	TimeIsUp   End = "until"
	TooLong    End = "limit"
)

// A Report is what a process would do.
type Report struct {
	Version int       `json:"version"`
	Steps   []Step    `json:"steps"`
	End     End       `json:"end"`
	At      time.Time `json:"at"` // the virtual clock at the end
	// Detail is the error, the call that needs a reply, or what the process waits for.
	Detail   string          `json:"detail,omitempty"`
	Waiting  model.Waiting   `json:"-"`                // the last as data, for another language
	Result   json.RawMessage `json:"result,omitempty"` // main's, when it is done
	Warnings []string        `json:"warnings,omitempty"`
}

// The warnings of a report.
const (
	AsIfRetried    = "it has an incident, so this is what a retry would do"
	PlanLeftOver   = "some of the replies or answers were not needed"
	FilesUnchanged = "no file was changed, so what the preview reads from files may be out of date"
)

// A PlanError says that the plan does not fit the process.
type PlanError struct{ error }

// Installation is what a preview reads of the store.
type Installation interface {
	scheduler.Store
	// Programs finds versions of scripts, and has that engine load them.
	Programs(*engine.Engine) engine.Programs
}

// A preview stops after this many steps or turns, since a flow may go on for ever.
const (
	MaxSteps = 1000
	maxTurns = 10 * MaxSteps
)

// run is one preview. It is the host of its turns.
type run struct {
	Installation
	engine   *engine.Engine
	programs engine.Programs
	zone     *time.Location
	plan     Plan // what is left of it
	process  sandbox.Process
	tasks    map[string]*model.Task // nil for one that has closed
	started  map[string]bool
	report   Report
}

// Run previews a process from now on. When ctx runs out of time, the preview ends as TooLong.
func Run(ctx context.Context, cfg *config.Config, calendars *calendar.Set, in Installation, subject Subject, plan Plan, now time.Time) (Report, error) {
	r := &run{
		Installation: in, zone: calendars.Zone(), plan: plan,
		process: sandbox.Process{Process: subject.Process, Queue: sandbox.NewQueue(subject.Triggers, subject.Kept, subject.Grants)},
		tasks:   map[string]*model.Task{}, started: map[string]bool{}, report: Report{Steps: []Step{}, At: now.In(calendars.Zone())},
	}
	r.engine = engine.New(cfg, calendars, engine.Options{Library: engine.NewLibrary(sandbox.StandIns(r.callForReply, r.callWithoutReply), nil), NoEffects: true})
	r.programs = in.Programs(r.engine)
	for _, task := range subject.Tasks {
		r.tasks[task.ID] = &task
	}
	for _, message := range plan.Messages {
		r.process.Queue.Add(model.Trigger{Kind: model.KindMessage, Name: message.Name, Data: message.Data, Due: now})
	}
	if subject.Process.Status == model.Errored {
		r.warn(AsIfRetried)
	}
	err := r.upgrade(ctx)
	for turns := 0; err == nil && r.report.End == ""; turns++ {
		if turns == maxTurns {
			r.stop(TooLong, fmt.Sprintf("it goes on after %d turns", maxTurns))
		} else if due := r.process.Queue.Due(r.Now()); len(due) > 0 {
			_, err = r.turn(ctx, due)
		} else {
			err = r.letTheOutsideAct()
		}
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = nil
		r.stop(TooLong, "it was still computing when the preview's time was up")
	}
	if len(r.plan.Replies)+len(r.plan.Answers) > 0 {
		r.warn(PlanLeftOver)
	}
	r.report.Version = r.process.Version
	return r.report, err
}

func (r *run) stop(end End, detail string) {
	if r.report.End == "" {
		r.report.End, r.report.Detail = end, detail
	}
}

func (r *run) warn(text string) {
	if !slices.Contains(r.report.Warnings, text) {
		r.report.Warnings = append(r.report.Warnings, text)
	}
}

func (r *run) upgrade(ctx context.Context) error {
	if r.plan.Version == 0 {
		return nil
	}
	choices, err := json.Marshal(r.plan.Choices)
	if err != nil {
		return err
	}
	tr := r.process.Queue.Add(model.Trigger{Kind: model.KindUpgrade, Name: model.AwaitedRequest, Version: r.plan.Version, Data: string(choices), Due: model.First})
	out, err := r.turn(ctx, []model.Trigger{tr})
	if err == nil && len(out.Replies) > 0 && out.Replies[0].Error != "" {
		return PlanError{errors.New(out.Replies[0].Error)}
	}
	return err
}

// turn applies triggers, and does with the outcome what a commit would.
func (r *run) turn(ctx context.Context, triggers []model.Trigger) (*model.Outcome, error) {
	out, err := r.process.Apply(ctx, r.engine, r, triggers)
	if err != nil {
		return nil, err
	}
	r.addSteps(out)
	for _, task := range out.Tasks {
		r.tasks[task.ID] = &task
	}
	for id, task := range r.tasks {
		if task != nil && slices.ContainsFunc(out.Withdrawn, func(w model.Withdraw) bool { return w.Wait == task.Wait }) {
			r.tasks[id] = nil
		}
	}
	for _, s := range out.Submitted {
		if s.Kind == model.KindStart {
			r.started[s.Process] = true
		}
	}
	switch {
	case r.report.End != "":
	case out.Status == model.Done:
		r.report.End, r.report.Result = Done, json.RawMessage(out.Result)
	case out.Status == model.Cancelled:
		r.stop(Cancelled, "")
	case out.Ask != nil:
		err = r.answerAsk(out.Ask)
	}
	return out, err
}

// The rest of the methods make a run an [engine.Host].

func (r *run) Now() time.Time      { return r.report.At }
func (r *run) Pause()              {}
func (r *run) WaitsForMemory(bool) {}

func (r *run) Program(script string, version int) (*lang.Program, error) {
	return r.programs(script, version)
}

func (r *run) Peer(id string) (model.Peer, error) {
	if r.started[id] {
		return model.Peer{Status: model.Pending}, nil
	}
	return r.Installation.Peer(id)
}

func (r *run) TaskOpen(id string) (bool, error) {
	if task, known := r.tasks[id]; known {
		return task != nil, nil
	}
	return r.Installation.TaskOpen(id)
}
