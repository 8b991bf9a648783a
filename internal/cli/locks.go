package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(locksCommand) }

func locksCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "locks",
		Short:   "List the locks with their holders and waiters, and point out deadlocks",
		GroupID: groupWatch,
		Example: "  bose locks",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			locks, err := o.Locks(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(locks)
			}
			t := a.table("LOCK", "ROLE", "PROCESS", "SUBPROCESS", "STATUS", "SINCE")
			for _, lock := range locks {
				addParties(t, lock.ID, "holds", lock.Holders)
				addParties(t, lock.ID, "waits", lock.Waiters)
			}
			t.flush()
			a.showDeadlocks(locks)
			a.showLeftLocks(locks)
			return nil
		}),
	}
}

func addParties(t *table, lock, role string, parties []ops.Party) {
	for _, p := range parties {
		t.row(lock, role, p.Process, p.Subprocess, string(p.Status), stamp(p.Since))
		t.paint(4, statusColour(p.Status))
	}
}

func (a *app) showDeadlocks(locks []ops.Lock) {
	var t *table
	var victim string
	for _, lock := range locks {
		for _, waiter := range lock.Waiters {
			if !waiter.Deadlocked {
				continue
			}
			if t == nil {
				t, victim = a.section("Deadlock"), waiter.Process
			}
			for _, holder := range lock.Holders {
				t.row(fmt.Sprintf("%s waits for %s, which %s holds", waiter.Process, lock.ID, holder.Process))
			}
		}
	}
	if t != nil {
		t.row("end one of them:  " + bose("cancel", victim, "--force"))
		t.flush()
	}
}

// showLeftLocks points out locks that are waited for and that no holder will free.
func (a *app) showLeftLocks(locks []ops.Lock) {
	var t *table
	for _, lock := range locks {
		if len(lock.Waiters) == 0 || len(lock.Holders) != 1 || !lock.Holders[0].Gone() {
			continue
		}
		if t == nil {
			t = a.section("Held by a process that has ended")
		}
		t.row(lock.ID, "if no other flow is to free it:", bose("unlock", lock.ID, "--holder", lock.Holders[0].Process))
	}
	if t != nil {
		t.flush()
	}
}
