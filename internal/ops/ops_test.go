package ops

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/testdb"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open gives an installation with the scripts order.spl and refund.spl.
func open(t testing.TB, db config.DB, options Options) *Ops {
	t.Helper()
	settings := config.New(t.TempDir(), db)
	settings.Limits.Trigger, settings.Limits.Mailbox = 1000, 1
	check(t, Init(t.Context(), settings))
	o, err := Open(t.Context(), settings, options)
	check(t, err)
	t.Cleanup(func() { o.Close() })
	for _, name := range []string{"order.spl", "refund.spl"} {
		script, err := Compile(settings, name, []byte("function main() { flow_sleep(); }"), "")
		check(t, err)
		_, err = o.Register(t.Context(), script)
		check(t, err)
	}
	return o
}

func errorOf[T any](_ T, err error) error { return err }

func TestEachRefusalHasItsKind(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db config.DB) {
		o, ctx, none := open(t, db, Options{}), t.Context(), Trigger{}
		check(t, errorOf(o.Start(ctx, "order", 0, "p", none)))
		check(t, errorOf(o.Send(ctx, "p", "paid", none)))
		large := strings.Repeat("1", 1001)
		for i, c := range []struct {
			err  error
			want Kind
		}{
			{errorOf(o.Start(ctx, "order", 0, "a\nb", none)), Invalid},
			{errorOf(o.Start(ctx, "order", 0, "", Trigger{Data: "{"})), Invalid},
			{errorOf(o.Start(ctx, "order", 0, "", Trigger{At: "never"})), Invalid},
			{errorOf(o.Start(ctx, "order", 0, "", Trigger{Set: []Assignment{{"return", "1"}}})), Invalid},
			{errorOf(o.Request(ctx, "p", Trigger{Code: ")"})), Invalid},
			{errorOf(o.Show(ctx, "\xff")), Invalid},
			{errorOf(o.Wait(ctx, "")), Invalid},
			{errorOf(o.Processes(ctx, Filter{}, "x", 0)), Invalid},
			{errorOf(o.Processes(ctx, Filter{Status: "asleep"}, "", 0)), Invalid},
			{errorOf(o.Start(ctx, "absent", 0, "", none)), NotFound},
			{errorOf(o.Start(ctx, "order", 2, "", none)), NotFound},
			{errorOf(o.Continue(ctx, "q", "main", model.Token{}, none)), NotFound},
			{errorOf(o.Unlock(ctx, "stock", model.Holding{}, "me")), NotFound},
			{errorOf(o.Upgrade(ctx, UpgradePlan{Script: "order", To: 2}, "me", nil)), NotFound},
			{errorOf(o.Start(ctx, "order", 0, "p", none)), Conflict},
			{errorOf(o.Send(ctx, "p", "paid", none)), Conflict},
			{errorOf(o.Retry(ctx, "p", model.Seen{}, nil, "me")), Conflict},
			{errorOf(o.Discard(ctx, "p", model.Seen{}, "me")), Conflict},
			{errorOf(o.Start(ctx, "order", 0, "", Trigger{Data: large})), TooLarge},
			{errorOf(o.Request(ctx, "p", Trigger{Code: large})), TooLarge},
		} {
			if !errors.Is(c.err, c.want) {
				t.Errorf("case %d: got %v, want it to be %v", i, c.err, c.want)
			}
		}
		status, err := o.Status(ctx, 1)
		check(t, err)
		if status.Queue.Due != 2 || status.Processes.Live != 1 {
			t.Errorf("a refused call left something behind: %+v", status)
		}
	})
}

func TestPagesHoldEachProcessOnceNewestFirst(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db config.DB) {
		o, ctx := open(t, db, Options{}), t.Context()
		for i := range 8 {
			id := fmt.Sprint([]string{"o%", "r_"}[i%2], i)
			check(t, errorOf(o.Start(ctx, []string{"order", "refund"}[i%2], 0, id, Trigger{})))
			if i%3 == 0 {
				check(t, errorOf(o.Cancel(ctx, id, model.Seen{}, true, "me")))
			}
		}
		for filter, want := range map[Filter]string{
			{}:                             "r_7 r_5 o%4 o%2 r_1",
			{Ended: true}:                  "r_7 o%6 r_5 o%4 r_3 o%2 r_1 o%0",
			{Status: model.Cancelled}:      "o%6 r_3 o%0",
			{Status: model.Running}:        "",
			{Script: "flows/refund"}:       "r_7 r_5 r_1",
			{Search: "%", Ended: true}:     "o%6 o%4 o%2 o%0",
			{Search: "R", Ended: true}:     "",
			{Search: "4", Script: "order"}: "o%4",
		} {
			var ids []string
			for page, first := (Page{}), true; first || page.Next != ""; first = false {
				var err error
				page, err = o.Processes(ctx, filter, page.Next, 2)
				check(t, err)
				ids = append(ids, mapped(page.Processes, func(p Process) string { return p.ID })...)
			}
			if got := strings.Join(ids, " "); got != want {
				t.Errorf("%+v lists %q, want %q", filter, got, want)
			}
		}
	})
}

func TestLagIsHowLongTheOldestDueTriggerHasWaited(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db config.DB) {
		now := time.Date(2027, 4, 1, 9, 0, 0, 0, time.UTC)
		o, ctx := open(t, db, Options{Now: func() time.Time { return now }}), t.Context()
		check(t, errorOf(o.Start(ctx, "order", 0, "long ago", Trigger{At: "1900/01/01"})))
		check(t, errorOf(o.Start(ctx, "order", 0, "tomorrow", Trigger{At: "+1 day"})))
		now = now.Add(90 * time.Second)
		status, err := o.Status(ctx, 1)
		check(t, err)
		if want := (QueueCounts{Due: 1, Later: 1, Lag: 90}); status.Queue != want {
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
		if got := nearest(name, slices.Clone(ids)); !slices.Equal(got, want) {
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
		if got, err := LaunchToken(getenv, target[0], target[1]); got != want || err != nil {
			t.Errorf("%q: got %v, %v", target, got, err)
		}
	}
	env[model.EnvToken] = "7.2"
	if _, err := LaunchToken(getenv, "p", "main"); !errors.Is(err, Invalid) {
		t.Errorf("a malformed token gave %v", err)
	}
}
