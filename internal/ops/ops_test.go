package ops_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

// open gives an installation with the scripts order.spl and refund.spl.
func open(t testing.TB, db config.DB, options ops.Options) *ops.Ops {
	t.Helper()
	settings := testkit.Settings(t, db)
	settings.Limits.Trigger, settings.Limits.Mailbox = 1000, 1
	o := inproc.Open(t, settings, options)
	for _, name := range []string{"order.spl", "refund.spl"} {
		inproc.Compile(t, o, name, "function main() { flow_sleep(); }")
	}
	return o
}

func TestEachRefusalHasItsKind(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		o, ctx, none := open(t, db, ops.Options{}), t.Context(), model.Submission{}
		testkit.Check(t, testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "p", none)))
		testkit.Check(t, testkit.ErrorOf(triggers.Send(ctx, o, "p", "paid", none)))
		large := strings.Repeat("1", 1001)
		for i, c := range []struct {
			err  error
			want ops.Kind
		}{
			{testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "a\nb", none)), ops.Invalid},
			{testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "", model.Submission{Trigger: model.Trigger{Data: "{"}})), ops.Invalid},
			{testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "", model.Submission{At: "never"})), ops.Invalid},
			{testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "", model.Submission{Set: []model.Assignment{{Name: "return", Text: "1"}}})), ops.Invalid},
			{testkit.ErrorOf(triggers.Request(ctx, o, "p", model.Submission{Trigger: model.Trigger{Code: ")"}})), ops.Invalid},
			{testkit.ErrorOf(processes.Show(ctx, o, "\xff")), ops.Invalid},
			{testkit.ErrorOf(triggers.Wait(ctx, o, "")), ops.Invalid},
			{testkit.ErrorOf(processes.List(ctx, o, processes.Filter{}, "x", 0)), ops.Invalid},
			{testkit.ErrorOf(processes.List(ctx, o, processes.Filter{Status: "asleep"}, "", 0)), ops.Invalid},
			{testkit.ErrorOf(triggers.Start(ctx, o, "absent", 0, "", none)), ops.NotFound},
			{testkit.ErrorOf(triggers.Start(ctx, o, "order", 2, "", none)), ops.NotFound},
			{testkit.ErrorOf(triggers.Continue(ctx, o, "q", "main", model.Token{}, none)), ops.NotFound},
			{testkit.ErrorOf(locks.Unlock(ctx, o, "stock", model.Holding{}, "me")), ops.NotFound},
			{repairs.Upgrade(ctx, o, repairs.UpgradePlan{Bulk: repairs.Bulk{Selection: repairs.Selection{Script: "order"}}, To: 2}, nil), ops.NotFound},
			{testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "p", none)), ops.Conflict},
			{testkit.ErrorOf(triggers.Send(ctx, o, "p", "paid", none)), ops.Conflict},
			{testkit.ErrorOf(repairs.Retry(ctx, o, "p", model.Seen{}, nil, "me")), ops.Conflict},
			{testkit.ErrorOf(repairs.Discard(ctx, o, "p", model.Seen{}, "me")), ops.Conflict},
			{testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "", model.Submission{Trigger: model.Trigger{Data: large}})), ops.TooLarge},
			{testkit.ErrorOf(triggers.Request(ctx, o, "p", model.Submission{Trigger: model.Trigger{Code: large}})), ops.TooLarge},
		} {
			if !errors.Is(c.err, c.want) {
				t.Errorf("case %d: got %v, want it to be %v", i, c.err, c.want)
			}
		}
		status, err := upkeep.StatusOf(ctx, o, 1)
		testkit.Check(t, err)
		if status.Queue.Due != 2 || status.Processes.Live != 1 {
			t.Errorf("a refused call left something behind: %+v", status)
		}
	})
}

func TestPagesHoldEachProcessOnceNewestFirst(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		o, ctx := open(t, db, ops.Options{}), t.Context()
		for i := range 8 {
			id := fmt.Sprint([]string{"o%", "r_"}[i%2], i)
			testkit.Check(t, testkit.ErrorOf(triggers.Start(ctx, o, []string{"order", "refund"}[i%2], 0, id, model.Submission{})))
			if i%3 == 0 {
				testkit.Check(t, testkit.ErrorOf(repairs.Cancel(ctx, o, id, model.Seen{}, true, "me")))
			}
		}
		for filter, want := range map[*processes.Filter]string{
			{}:                             "r_7 r_5 o%4 o%2 r_1",
			{Ended: true}:                  "r_7 o%6 r_5 o%4 r_3 o%2 r_1 o%0",
			{Status: model.Cancelled}:      "o%6 r_3 o%0",
			{Status: model.Running}:        "",
			{Script: "flows/refund"}:       "r_7 r_5 r_1",
			{Search: "%", Ended: true}:     "o%6 o%4 o%2 o%0",
			{Search: "R", Ended: true}:     "r_7 r_5 r_3 r_1",
			{Search: "4", Script: "order"}: "o%4",
		} {
			var ids []string
			for page, first := (processes.Page{}), true; first || page.Next != ""; first = false {
				var err error
				page, err = processes.List(ctx, o, *filter, page.Next, 2)
				testkit.Check(t, err)
				ids = append(ids, ops.Mapped(page.Processes, func(p processes.Process) string { return p.ID })...)
			}
			if got := strings.Join(ids, " "); got != want {
				t.Errorf("%+v lists %q, want %q", filter, got, want)
			}
		}
	})
}

func TestLagIsHowLongTheOldestDueTriggerHasWaited(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		now := time.Date(2027, 4, 1, 9, 0, 0, 0, time.UTC)
		o, ctx := open(t, db, ops.Options{Now: func() time.Time { return now }}), t.Context()
		testkit.Check(t, testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "long ago", model.Submission{At: "1900/01/01"})))
		testkit.Check(t, testkit.ErrorOf(triggers.Start(ctx, o, "order", 0, "tomorrow", model.Submission{At: "+1 day"})))
		now = now.Add(90 * time.Second)
		status, err := upkeep.StatusOf(ctx, o, 1)
		testkit.Check(t, err)
		if want := (upkeep.QueueCounts{Due: 1, Later: 1, Lag: 90}); status.Queue != want {
			t.Errorf("got %+v, want %+v", status.Queue, want)
		}
	})
}

func TestNearestOffersSlipsAndBeginnings(t *testing.T) {
	ids := []string{"odr_10", "odr_1", "odr_1", "invoice-2027-04-0001", "zzz"}
	for name, want := range map[string][]string{
		"ODR_1":   {"odr_1", "odr_10"},
		"invoice": {"invoice-2027-04-0001"},
		"refund":  nil,
	} {
		if got := ops.Nearest(name, slices.Clone(ids)); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestATokenGoesOnlyToTheWaitThatLaunchedTheCommand(t *testing.T) {
	env := map[string]string{model.EnvToken: "7.2.1", model.EnvProcessID: "p", model.EnvSubprocessID: "main"}
	getenv := func(name string) string { return env[name] }
	for target, want := range map[[2]string]model.Token{
		{"p", "main"}: {Process: 7, Wait: 2, Launch: 1}, {"p", "other"}: {}, {"q", "main"}: {},
	} {
		if got, err := triggers.LaunchToken(getenv, target[0], target[1]); got != want || err != nil {
			t.Errorf("%q: got %v, %v", target, got, err)
		}
	}
	env[model.EnvToken] = "7.2"
	if _, err := triggers.LaunchToken(getenv, "p", "main"); !errors.Is(err, ops.Invalid) {
		t.Errorf("a malformed token gave %v", err)
	}
}
