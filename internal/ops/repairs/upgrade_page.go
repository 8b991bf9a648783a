package repairs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/results"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/store/views"
)

func (u *upgrader) upgradePage(ctx context.Context, page []views.Picked, upgrades []Upgraded) error {
	copies, err := turns.Copies(ctx, u.ops.Store, ops.Mapped(page, func(p views.Picked) model.ProcessKey { return p.Seen.Serial }))
	if err != nil {
		return err
	}
	now, err := u.ops.Store.Now(ctx)
	if err != nil {
		return err
	}
	commits := make([]*turns.Commit, len(page))
	for i, p := range page {
		if upgrades[i].Outcome == "" {
			commits[i] = u.try(ctx, p, copies[p.Seen.Serial], now, &upgrades[i])
		}
		if ctx.Err() != nil {
			clear(upgrades)
			return ctx.Err()
		}
	}
	if !u.DryRun {
		err = u.commit(ctx, page, commits, upgrades)
	}
	if err != nil || !u.Retry {
		return err
	}
	return u.retry(ctx, page, upgrades)
}

// try upgrades the copy of a process. If that works it leaves the outcome empty, unless this is
// a dry run, and gives the commit if one may be made without a dispatcher.
func (u *upgrader) try(ctx context.Context, picked views.Picked, c *turns.Copy, now time.Time, result *Upgraded) *turns.Commit {
	if c == nil || c.Process.Status.Ended() {
		result.Outcome = UpgradeUnchanged
		return nil
	}
	result.From = c.Process.Version
	if err := cmp.Or(u.checkSeen(picked, c.Process, result.To), c.Unreadable); err != nil {
		result.refuse(err)
		return nil
	}
	out, report, err := u.reader.Engine.Upgrade(ctx, c.Process, result.To, u.Choices, u.reader.Programs(ctx), now)
	result.UpgradeReport = report
	switch unchanged := errors.Is(err, engine.ErrUnchanged); {
	case unchanged && !c.UpgradeQueued:
		result.Outcome = UpgradeUnchanged
	case err != nil && !unchanged:
		result.refuse(err)
	case u.DryRun:
		result.Outcome = UpgradePossible
	case out != nil && !c.UpgradeQueued:
		asked := model.Entry{At: now, Kind: model.Note, Text: fmt.Sprintf("an upgrade to version %d was asked for%s", result.To, history.ByWhom(u.By))}
		out.Log = slices.Insert(out.Log, 0, asked)
		sent := struct {
			Version int `json:"version"`
			model.UpgradeChoices
		}{result.To, u.Choices}
		return &turns.Commit{Claim: &c.Claim, Outcome: out, Asked: &turns.Asked{Verb: "upgrade", By: u.By, Sent: sent}}
	}
	return nil
}

// checkSeen lets a process that is on the version pass, so that a repeated call is harmless.
func (u *upgrader) checkSeen(picked views.Picked, p model.Process, to int) error {
	switch seen := u.Seen; {
	case seen.Serial != 0 && seen.Serial != p.Key:
		return ops.Changed(model.ProcessChanged, "the process %q that you saw is gone, and another has its id now", p.ID)
	case seen.Version != 0 && seen.Version != p.Version && p.Version != to:
		return ops.Changed(model.VersionChanged, "process %q is on version %d, not on version %d", p.ID, p.Version, seen.Version)
	case seen.Failure != "" && seen.Failure != picked.Seen.Failure:
		return ops.Changed(model.FailureChanged, "the incident of %q that you saw is closed, or another has opened", p.ID)
	}
	return nil
}

// commit stores the upgrades that were made here, and leaves the others that have no outcome yet to a dispatcher.
func (u *upgrader) commit(ctx context.Context, page []views.Picked, commits []*turns.Commit, upgrades []Upgraded) error {
	err := turns.Rewrite(ctx, u.ops.Store, slices.DeleteFunc(slices.Clone(commits), func(c *turns.Commit) bool { return c == nil }))
	if err != nil && !errors.Is(err, store.ErrRejected) { // a dispatcher finds the one that the database rejects
		return err
	}
	var left []int
	for i, c := range commits {
		if err == nil && c != nil && c.Landed {
			upgrades[i].Outcome = UpgradeDone
		} else if upgrades[i].Outcome == "" {
			left = append(left, i)
		}
	}
	if len(left) == 0 {
		return nil
	}
	served, err := u.ops.Served(ctx)
	if err != nil {
		return err
	}
	queued, errs := make([]triggers.Queued, len(left)), make([]error, len(left))
	together(len(left), func(n int) { queued[n], errs[n] = u.queue(ctx, page[left[n]], served, &upgrades[left[n]]) })
	if err := cmp.Or(errs...); err != nil || !served {
		return err
	}
	patient, cancel := context.WithTimeout(ctx, u.Patience)
	defer cancel()
	together(len(left), func(n int) { errs[n] = u.await(ctx, patient, queued[n], &upgrades[left[n]]) })
	return cmp.Or(errs...)
}

func (u *upgrader) queue(ctx context.Context, p views.Picked, awaited bool, result *Upgraded) (triggers.Queued, error) {
	trigger := model.Trigger{Kind: model.KindUpgrade, Version: result.To, Data: u.data}
	if awaited {
		trigger.Name = model.AwaitedRequest
	}
	seen := model.Seen{Serial: p.Seen.Serial, Version: u.Seen.Version}
	queued, err := triggers.Submit(ctx, u.ops, model.Submission{Process: p.ID, Trigger: trigger, Seen: seen, By: u.By})
	if _, refused := errors.AsType[*ops.Error](err); refused {
		result.refuse(err)
		return queued, nil
	}
	if err == nil {
		result.Outcome = UpgradeQueued
	}
	return queued, err
}

func (u *upgrader) await(ctx, patient context.Context, queued triggers.Queued, result *Upgraded) error {
	if result.Outcome != UpgradeQueued {
		return nil
	}
	reply, err := u.ops.Awaiter.AwaitReply(patient, queued.Receipt)
	switch {
	case err != nil && patient.Err() != nil:
		result.TimedOut = true
		return ctx.Err()
	case err != nil:
		return err
	case reply.Error != "":
		result.refuse(errors.New(reply.Error))
		_ = results.ForgetFailure(ctx, u.ops.Store, queued.Receipt) // if this fails, bose status goes on listing it
		return nil
	}
	result.Outcome, result.UpgradeReport = UpgradeDone, model.EmptyUpgradeReport() // the process may have moved on since it was tried
	return json.Unmarshal([]byte(reply.Result), &result.UpgradeReport)
}

// retry retries the processes that are now on the version. One whose incidents have changed meanwhile is left as it is.
func (u *upgrader) retry(ctx context.Context, page []views.Picked, upgrades []Upgraded) error {
	errs := make([]error, len(page))
	together(len(page), func(i int) {
		switch p, result := page[i], &upgrades[i]; {
		case result.Outcome == UpgradeRefused || result.Outcome == UpgradeQueued:
		case u.DryRun:
			result.Triggers = p.Incidents
		default:
			repair, err := Retry(ctx, u.ops, p.ID, p.Seen, u.Code, u.By)
			if _, refused := errors.AsType[*ops.Error](err); refused {
				result.Warnings = append(result.Warnings, "it was not retried: "+err.Error())
			} else {
				result.Triggers, errs[i] = repair.Triggers, err
			}
		}
	})
	return cmp.Or(errs...)
}
