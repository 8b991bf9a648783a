package e2e

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bose-workflow/bose/dispatcher"
	"github.com/bose-workflow/bose/internal/cli"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A clockedSite is a site whose commands and dispatchers run at times that the test picks.
type clockedSite struct {
	*site
	now time.Time
}

// eachClockedSite gives test a site in a zone, with tick.spl, which writes the time, and hold.spl, which sleeps.
func eachClockedSite(t *testing.T, zone string, test func(*testing.T, *clockedSite)) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Write("env/db.ini", "[time]\nzone = "+zone+"\n")
		s.Write("tick.spl", `DEFINE_SUBPROCESS main() { write(flow_get_current_time() ~ "\n"); }`)
		s.Write("hold.spl", `DEFINE_SUBPROCESS main() { write("begun\n"); flow_sleep(); }`)
		c := &clockedSite{site: s, now: time.Now()}
		c.bose("compile", "tick.spl", "hold.spl")
		test(t, c)
	})
}

func (s *clockedSite) at(instant string) *clockedSite {
	s.T.Helper()
	var err error
	s.now, err = time.Parse(time.RFC3339, instant)
	s.Check(err)
	return s
}

func (s *clockedSite) clock() time.Time { return s.now }

func (s *clockedSite) bose(args ...string) string {
	s.T.Helper()
	var out testkit.Output
	settings := map[string]string{"BOSE_HOME": s.Home, "BOSE_DB": s.DB.URL()}
	env := cli.Env{Stdout: &out, Stderr: &out, Dir: s.Home, Clock: s.clock, Getenv: func(name string) string { return settings[name] }}
	if code := cli.Run(s.Context(), env, append([]string{"bose"}, args...)); code != 0 {
		s.T.Fatalf("bose %q exited with %d\n%s", args, code, &out)
	}
	return out.String()
}

// serves runs two dispatchers together until they are idle, and checks the lines that scripts write.
func (s *clockedSite) serves(want ...string) {
	s.T.Helper()
	var out testkit.Output
	var both sync.WaitGroup
	var failures [2]error
	for i := range failures {
		d, err := dispatcher.New(dispatcher.Options{Home: s.Home, DB: s.DB.URL(), UntilIdle: true, Output: &out, Now: s.clock})
		s.Check(err)
		ctx := s.Context()
		both.Go(func() { failures[i] = d.Run(ctx) })
	}
	both.Wait()
	s.Check(errors.Join(failures[:]...))
	got := strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
	if !slices.Equal(got, want) {
		s.T.Fatalf("at %s the scripts wrote (-want +got):\n%s", s.now, cmp.Diff(want, got))
	}
}

// lists checks a schedule's status and its next time, which is "" for none.
func (s *clockedSite) lists(name string, status schedules.Status, next string) schedules.Schedule {
	s.T.Helper()
	var all []schedules.Schedule
	s.Check(json.Unmarshal([]byte(s.bose("schedule", "list", "--json")), &all))
	found := all[slices.IndexFunc(all, func(one schedules.Schedule) bool { return one.Name == name })]
	got := ""
	if !found.Next.IsZero() {
		got = found.Next.Format(time.RFC3339)
	}
	if found.Status != status || got != next {
		s.T.Fatalf("%s is %s and next due at %q, want %s and %q", name, found.Status, got, status, next)
	}
	return found
}

func TestScheduleStartsOnceAcrossDaylightSaving(t *testing.T) {
	eachClockedSite(t, "America/New_York", func(_ *testing.T, s *clockedSite) {
		s.at("2027-03-13T12:00:00-05:00").bose("schedule", "add", "spring", "tick", "30 2 * * *", "--missed", "skip")
		s.at("2027-03-14T01:59:59-05:00").serves()
		s.at("2027-03-14T03:00:00-04:00").serves("2027/03/14 03:00:00")
		s.at("2027-03-14T03:30:00-04:00").serves()
		s.lists("spring", schedules.Active, "2027-03-15T02:30:00-04:00")
		s.bose("schedule", "remove", "spring")

		s.at("2027-11-06T12:00:00-04:00").bose("schedule", "add", "autumn", "tick", "30 1 * * *")
		s.at("2027-11-07T01:30:00-04:00").serves("2027/11/07 01:30:00")
		s.at("2027-11-07T01:30:00-05:00").serves()
		s.lists("autumn", schedules.Active, "2027-11-08T01:30:00-05:00")
	})
}

func TestScheduleCatchesUpOnceOrNotAtAll(t *testing.T) {
	eachClockedSite(t, "UTC", func(t *testing.T, s *clockedSite) {
		s.at("2027-04-01T09:00:30Z").bose("schedule", "add", "run", "tick", "* * * * *", "--missed", "run", "--overlap", "allow")
		s.bose("schedule", "add", "skip", "hold", "* * * * *", "--missed", "skip", "--overlap", "allow")
		s.at("2027-04-02T09:00:00Z").lists("run", schedules.Active, "2027-04-01T09:01:00Z")
		s.serves("2027/04/02 09:00:00")
		if got := s.lists("run", schedules.Active, "2027-04-02T09:01:00Z"); got.LastProcess != "run-20270401T090100Z" {
			t.Errorf("the process is %q, which does not tell the oldest missed time", got.LastProcess)
		}
		if got := s.lists("skip", schedules.Active, "2027-04-02T09:01:00Z"); got.Skipped != 1 || got.LastProcess != "" {
			t.Errorf("got %+v, want one skip and no process", got)
		}
		s.bose("schedule", "remove", "run")
		s.at("2027-04-02T09:01:59Z").serves("begun") // late, but not missed
	})
}

func TestScheduleNeverRepeatsWhenTheClockGoesBack(t *testing.T) {
	eachClockedSite(t, "UTC", func(_ *testing.T, s *clockedSite) {
		s.at("2027-04-01T09:10:00Z").bose("schedule", "add", "hourly", "tick", "@hourly")
		s.at("2027-04-01T10:10:00Z").serves("2027/04/01 10:10:00")
		s.at("2027-04-01T09:10:00Z").serves()
		s.bose("schedule", "pause", "hourly")
		s.bose("schedule", "resume", "hourly")
		s.at("2027-04-01T10:00:00Z").serves()
		s.at("2027-04-01T11:00:00Z").serves("2027/04/01 11:00:00")
	})
}

func TestScheduleOverlapsAndPauses(t *testing.T) {
	eachClockedSite(t, "UTC", func(_ *testing.T, s *clockedSite) {
		s.at("2027-04-01T09:10:00Z").bose("schedule", "add", "alone", "hold", "@hourly")
		s.bose("schedule", "add", "beside", "hold", "@hourly", "--overlap", "allow")
		s.at("2027-04-01T10:00:00Z").serves("begun", "begun")
		s.at("2027-04-01T11:00:00Z").serves("begun")
		s.bose("schedule", "pause", "beside")
		s.bose("continue", "alone-20270401T100000Z", "main")
		s.serves()
		s.at("2027-04-01T12:00:00Z").serves("begun")
		s.lists("beside", schedules.Paused, "")
		s.bose("schedule", "remove", "alone")
		s.at("2027-04-01T15:30:00Z").bose("schedule", "resume", "beside")
		s.serves()
		s.at("2027-04-01T16:00:00Z").bose("schedule", "resume", "beside") // it is not paused, so this drops nothing
		s.serves("begun")
	})
}

func TestScheduleFollowsAnEditedCalendar(t *testing.T) {
	eachClockedSite(t, "Asia/Tokyo", func(_ *testing.T, s *clockedSite) {
		const file = "env/calendars/office.cnf"
		s.Write(file, "Base = jp\n")
		s.at("2027-03-01T00:00:00+09:00").bose("schedule", "add", "closing", "tick", "0:1*0:-1:17:0:0*PWD", "--calendar", "office")
		s.lists("closing", schedules.Active, "2027-03-31T17:00:00+09:00")
		s.Write(file, "Base = jp\n*Holiday\n2027-03-31 = Stocktaking\n")
		s.at("2027-03-30T17:00:00+09:00").serves("2027/03/30 17:00:00")
		s.at("2027-03-31T17:00:00+09:00").serves()

		s.Write(file, "Base = nowhere\n")
		s.at("2027-04-30T17:00:00+09:00").serves()
		s.lists("closing", schedules.Errored, "")
		s.Write(file, "Base = jp\n")
		s.at("2027-05-01T08:00:00+09:00").serves("2027/05/01 08:00:00")
		s.lists("closing", schedules.Active, "2027-05-31T17:00:00+09:00")
	})
}

func TestScheduleRunsOut(t *testing.T) {
	eachClockedSite(t, "UTC", func(_ *testing.T, s *clockedSite) {
		s.at("2027-04-01T00:00:00Z").bose("schedule", "add", "once", "tick", "*2027:4:0:2:9:0:0")
		s.bose("start", "hold", "once-20270402T090000Z") // the id that the schedule would give
		s.serves("begun")
		s.at("2027-04-02T09:00:00Z").serves("2027/04/02 09:00:00")
		s.lists("once", schedules.Finished, "")
		s.at("2028-04-02T09:00:00Z").serves()
	})
}
