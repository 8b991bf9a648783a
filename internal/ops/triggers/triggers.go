// Package triggers is what a connector does: it queues starts, continues, requests and messages, and waits for their results.
package triggers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/lang"
)

// checkRights keeps for an admin any part of a trigger that is, or becomes, something that is run. Data is for a client too.
func checkRights(o *ops.Ops, t model.Submission) error {
	switch {
	case t.Code != "" || len(t.Set) > 0 || calendar.IsSnippet(t.At):
		return o.AdminOnly(`pass "code", "set", or a Perl snippet as "at": put the values in "data", and write the time plainly`)
	case t.Data != "" && o.Actor.Role == ops.RoleOperator:
		return o.AdminOnly("give a process data, which its script may eval: leave the data out")
	}
	return nil
}

// audited tells a person's intervention from the traffic of applications, which would drown the audit log.
func audited(o *ops.Ops, t model.Submission) bool {
	switch t.Kind {
	case model.KindCancel, model.KindUpgrade, model.KindRequest:
		return true
	default:
		steps := o.Actor.Role == ops.RoleOperator || o.Actor.Role == ops.RoleAdmin
		return steps && (t.Kind != model.KindStart || t.Code != "" || len(t.Set) > 0)
	}
}

// Queued says that a trigger is safely in the store.
type Queued struct {
	ID       string         `json:"id"` // the process's
	Script   string         `json:"script"`
	Repeat   bool           `json:"repeat"`            // an earlier call had the same key, and this one was dropped
	Started  bool           `json:"started,omitempty"` // a message has started its process
	Warnings []string       `json:"warnings,omitempty"`
	Receipt  intake.Receipt `json:"-"`
}

// Start queues the start of a process. An empty id is generated, and version 0 is the newest.
func Start(ctx context.Context, o *ops.Ops, script string, version int, id string, t model.Submission) (Queued, error) {
	if id == "" {
		id = ulid.Make().String()
	}
	t.Process, t.Script, t.Kind, t.Version = id, script, model.KindStart, version
	return Submit(ctx, o, t)
}

// Continue queues a continue for a subprocess. The token may be zero.
func Continue(ctx context.Context, o *ops.Ops, id, subprocess string, token model.Token, t model.Submission) (Queued, error) {
	t.Process, t.Kind, t.Subprocess, t.Token = id, model.KindContinue, subprocess, token
	return Submit(ctx, o, t)
}

// Request queues code to run inside a process. Reply waits for what it returns.
func Request(ctx context.Context, o *ops.Ops, id string, t model.Submission) (Queued, error) {
	t.Process, t.Kind = id, model.KindRequest
	return Submit(ctx, o, t)
}

// Send queues a message, whose content is the trigger's data. If t has a script, a missing process is started with it.
func Send(ctx context.Context, o *ops.Ops, id, name string, t model.Submission) (Queued, error) {
	t.Process, t.Kind, t.Name = id, model.KindMessage, name
	return Submit(ctx, o, t)
}

// LaunchToken gives the token in a launched command's environment, if a continue
// for this subprocess answers that launch; otherwise the zero token.
func LaunchToken(getenv func(string) string, id, subprocess string) (model.Token, error) {
	text := getenv(model.EnvToken)
	if text == "" || getenv(model.EnvProcessID) != id || getenv(model.EnvSubprocessID) != subprocess {
		return model.Token{}, nil
	}
	token, err := model.ParseToken(text)
	if err != nil {
		return token, ops.Refuse(ops.Invalid, "%v", err)
	}
	return token, nil
}

// Submit checks a trigger, and queues it.
func Submit(ctx context.Context, o *ops.Ops, sub model.Submission) (Queued, error) {
	if err := checkRights(o, sub); err != nil {
		return Queued{}, err
	}
	if audited(o, sub) {
		sub.AuditedAs = cmp.Or(sub.By, caller.ActorOf(ctx))
	}
	warnings, err := fill(ctx, o, &sub)
	if err != nil && !repeats(ctx, o, sub) {
		return Queued{}, err
	}
	receipt, err := enqueue(ctx, o, sub)
	if err != nil {
		return Queued{}, explainSubmit(ctx, o, sub, err)
	}
	return Queued{ID: receipt.Process, Script: receipt.Script, Repeat: receipt.Repeat, Started: receipt.Started, Warnings: warnings, Receipt: receipt}, nil
}

// repeats says whether the store will drop sub as a repeat of its key. A repeat succeeds, whatever else is wrong with it.
func repeats(ctx context.Context, o *ops.Ops, sub model.Submission) bool {
	if model.CheckID("key", sub.Key) != nil {
		return false
	}
	taken, err := intake.KeyTaken(ctx, o.Store, sub)
	return err == nil && taken
}

func explainSubmit(ctx context.Context, o *ops.Ops, sub model.Submission, err error) error {
	explained := o.Explain(ctx, err)
	r, _ := errors.AsType[*store.Refusal](err)
	if e, ok := errors.AsType[*ops.Error](explained); ok && r != nil && r.Reason == store.IDInUse {
		return e.Offer("get a new id", "start", sub.Script)
	}
	return explained
}

// fill checks what the store cannot, and turns Set into code and At into a due time.
func fill(ctx context.Context, o *ops.Ops, t *model.Submission) (warnings []string, err error) {
	t.Code, err = joinCode(o, t)
	if err != nil || t.At == "" {
		return nil, err
	}
	calendars, err := o.Calendars()
	if err != nil {
		return nil, err
	}
	now, err := o.Store.Now(ctx)
	if err != nil {
		return nil, err
	}
	when, err := calendars.When(t.At, now, "")
	if err != nil {
		return nil, ops.Refuse(ops.Invalid, "cannot delay the %s: %v", t.Kind, err)
	}
	t.Due = when.At
	return when.Warnings, nil
}

var variableName = lazy.Regexp(`^[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)*$`)

// joinCode joins the trigger's code and its assignments.
func joinCode(o *ops.Ops, t *model.Submission) (string, error) {
	// Code that assignments follow must be whole, or their text could close a string of its own.
	if t.Code != "" && (t.Kind == model.KindRequest || len(t.Set) > 0) {
		if err := CheckCode(o, t.Code); err != nil {
			return "", err
		}
	}
	if len(t.Set) == 0 {
		return t.Code, nil
	}
	var code strings.Builder
	if t.Code != "" {
		code.WriteString(t.Code + "\n;") // it may end in a comment, or without its semicolon
	}
	for _, a := range t.Set {
		if !variableName().MatchString(a.Name) || engine.New(o.Settings, nil, engine.Options{}).CheckCode(a.Name+" = 0;") != nil {
			return "", ops.Refuse(ops.Invalid, "cannot set %.60q: give a variable's name, such as quantity or order.quantity", a.Name)
		}
		quoted, err := lang.Quote(a.Text)
		if err != nil {
			return "", ops.Refuse(ops.Invalid, "cannot set %s: %v", a.Name, err)
		}
		fmt.Fprintf(&code, "%s = %s;", a.Name, quoted)
	}
	return code.String(), nil
}

// CheckCode refuses code that is too long, or does not compile.
func CheckCode(o *ops.Ops, code string) error {
	if limit := o.Settings.Limits.Trigger; len(code) > limit {
		return ops.Refuse(ops.TooLarge, "the code has %d bytes, and the limit is %d: shorten it, or raise [limits] trigger", len(code), limit)
	}
	if err := engine.New(o.Settings, nil, engine.Options{}).CheckCode(code); err != nil {
		return ops.Refuse(ops.Invalid, "the code does not compile: %v", err)
	}
	return nil
}

// enqueue gives a trigger to the store. For a continue that names the wait which was seen, it
// first finds that wait in the snapshot, and the store then checks that no turn came between.
func enqueue(ctx context.Context, o *ops.Ops, sub model.Submission) (receipt intake.Receipt, err error) {
	if sub.Seen.Wait == 0 {
		return o.Inbox.Submit(ctx, sub)
	}
	for range ops.RaceTries {
		sub.Seen.Turn, err = turnOfSeenWait(ctx, o, sub)
		if err != nil && !repeats(ctx, o, sub) {
			break
		}
		receipt, err = o.Inbox.Submit(ctx, sub)
		if !errors.Is(err, intake.ErrTurnPassed) {
			break
		}
	}
	return receipt, err
}

// turnOfSeenWait gives the turn of the last snapshot, if that has the subprocess in the wait that was seen.
func turnOfSeenWait(ctx context.Context, o *ops.Ops, sub model.Submission) (int64, error) {
	if err := ops.CheckID("process id", sub.Process); err != nil {
		return 0, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return 0, err
	}
	p, err := views.Snapshot(ctx, o.Store, sub.Process)
	replaced := sub.Seen.Serial != 0 && sub.Seen.Serial != p.Key
	if err != nil || replaced || p.Status.Ended() {
		return p.Turn, err // the store refuses these, with a better message
	}
	reader := snapshots.NewReader(v)
	inspection, err := reader.Engine.Inspect(p, reader.Programs(ctx))
	if err != nil {
		return 0, err
	}
	id := sub.Subprocess
	i := slices.IndexFunc(inspection.Subprocesses, func(s engine.Subprocess) bool { return s.ID == id })
	if i < 0 {
		return 0, ops.Refuse(ops.Conflict, "process %q has no subprocess %q", p.ID, id).Offer("see it", "show", p.ID)
	}
	if s := inspection.Subprocesses[i]; s.Status != model.SubprocessAlive || s.WaitID > sub.Seen.Wait {
		return 0, ops.Changed(model.WaitChanged, "the subprocess %q has left the wait that you saw", id).Offer("see it", "show", p.ID)
	}
	return p.Turn, nil
}
