package watch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
)

func locksCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "locks",
		Short:   "List the locks with their holders and waiters, and point out deadlocks",
		GroupID: command.GroupWatch,
		Example: "  bose locks",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			locks, err := locks.List(ctx, o)
			return a.Print(locks, err, func() {
				t := a.Table("LOCK", "ROLE", "PROCESS", "SUBPROCESS", "STATUS", "SINCE")
				for _, lock := range locks {
					addParties(t, lock.ID, "holds", lock.Holders)
					addParties(t, lock.ID, "waits", lock.Waiters)
				}
				t.Flush()
				showDeadlocks(a, locks)
				showLeftLocks(a, locks)
			})
		}),
	}
}

func addParties(t *screen.Table, lock, role string, parties []locks.Party) {
	for _, p := range parties {
		t.Row(lock, role, p.Process, p.Subprocess, string(p.Status), screen.Stamp(p.Since))
		t.Paint(4, statusColours[p.Status])
	}
}

func showDeadlocks(a *command.App, locks []locks.Lock) {
	t := a.Section("Deadlock")
	var victim string
	for _, lock := range locks {
		for _, waiter := range lock.Waiters {
			if !waiter.Deadlocked {
				continue
			}
			victim = cmp.Or(victim, waiter.Process)
			for _, holder := range lock.Holders {
				t.Row(fmt.Sprintf("%s waits for %s, which %s holds", waiter.Process, lock.ID, holder.Process))
			}
		}
	}
	if victim != "" {
		t.Row("end one of them:  " + command.Line("cancel", victim, "--force"))
		t.Flush()
	}
}

// showLeftLocks points out locks that are waited for and that no holder will free.
func showLeftLocks(a *command.App, locks []locks.Lock) {
	t := a.Section("Held by a process that has ended")
	for _, lock := range locks {
		if len(lock.Waiters) > 0 && len(lock.Holders) == 1 && lock.Holders[0].Gone() {
			t.Row(lock.ID, "if no other flow is to free it:", command.Line("unlock", lock.ID, "--holder", lock.Holders[0].Process))
		}
	}
	t.Flush()
}
