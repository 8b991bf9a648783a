package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// collector gathers the numbers that it is sent, and gives them once it gets -1.
const collector = `DEFINE_SUBPROCESS main() {
	var got = [];
	while (1) {
		flow_sleep();
		flow_unlock(flow_get_lock_id());
		if (flow_get_resume_data() < 0) return got;
		push got, flow_get_resume_data();
		%s
	}
}`

// expectCollected ends the collectors p0, p1 and so on, which between them must have got each number below total once.
func (s *site) expectCollected(client *connectors.Client, collectors, total int) {
	s.T.Helper()
	var all []int
	for i := range collectors {
		id := fmt.Sprint("p", i)
		s.Check(client.Continue(s.Context(), id, "main", connectors.Trigger{Data: "-1"}))
		result, err := client.Wait(s.Context(), id)
		s.Check(err)
		var got []int
		s.Check(json.Unmarshal(result, &got))
		all = append(all, got...)
	}
	slices.Sort(all)
	if len(all) != total || len(slices.Compact(slices.Clone(all))) != total {
		s.T.Errorf("want each of %d triggers once, and got %v", total, all)
	}
}

// eachServerSite is eachSite for the stores that are on a server.
func eachServerSite(t *testing.T, test func(t *testing.T, s *site)) {
	testkit.EachServer(t, func(t *testing.T, db config.DB) { test(t, newSite(t, db)) })
}

func TestDeadlocksShowNowhere(t *testing.T) {
	const collectors, senders, each, locks = 12, 8, 40, 3
	eachServerSite(t, func(t *testing.T, s *site) {
		pause := map[string]string{config.MySQL: "SELECT SLEEP(0.005) FROM tally WHERE home = '$home' AND id = 0", config.Postgres: "SELECT pg_sleep(0.005)"}[s.DB.Driver]
		// Each commit takes the two rows in an order of its own, so some are sure to deadlock.
		s.Compile("collect.spl", "var home = flow_get_resume_data();\n"+fmt.Sprintf(collector, `var add = "UPDATE tally SET n = n + 1 WHERE home = '$home' AND id = ?", first = rand(2);
		flow_transaction([[add, first], ["`+pause+`"], [add, 1 - first]]);`))
		db, ctx := s.SQL(), s.Context()
		s.createCounters("tally", 0, 1)
		daemons := []*testkit.Job{s.Dispatcher("--poll", "10ms"), s.Dispatcher("--poll", "10ms"), s.Dispatcher("--poll", "10ms")}
		client := s.client()
		for i := range collectors {
			id := fmt.Sprint("p", i)
			_, err := client.Start(ctx, "collect", id, connectors.Trigger{Data: strconv.Quote(s.homesOf(id)[0])})
			s.Check(err)
		}
		var group errgroup.Group
		for sender := range senders {
			own := s.client()
			group.Go(func() error {
				for i := range each {
					number := strconv.Itoa(sender*each + i)
					trigger := connectors.Trigger{Lock: fmt.Sprint("lock", rand.IntN(locks)), Data: number, Key: number}
					if err := own.Continue(ctx, fmt.Sprint("p", rand.IntN(collectors)), "main", trigger); err != nil {
						return err
					}
				}
				return nil
			})
		}
		s.Check(group.Wait())
		s.Until("the queue is empty", func() bool {
			return s.count(db, "SELECT COUNT(*) FROM bose_event WHERE ACTIVATE_FG IN ('R', 'P')") == 0
		})
		s.expectCollected(client, collectors, senders*each)
		s.expectCalm()
		if n := s.count(db, "SELECT SUM(n) FROM tally"); n != 2*senders*each {
			t.Errorf("the tally is %d, want %d", n, 2*senders*each)
		}
		for _, daemon := range daemons {
			if log := daemon.Stderr.String(); strings.Count(log, "\n") != 1 {
				t.Errorf("a dispatcher had more to say than that it is ready:\n%s", log)
			}
		}
		var name, deadlocks string
		if db.QueryRow("SHOW GLOBAL STATUS LIKE 'Innodb_deadlocks'").Scan(&name, &deadlocks) == nil { // only MariaDB counts them
			t.Logf("the server has broken %s deadlocks", deadlocks)
		}
	})
}

func TestTheSameDispatcherResumesAfterItsDatabaseWasAway(t *testing.T) {
	t.Parallel()
	t.Run(config.MySQL, func(t *testing.T) {
		t.Parallel()
		server := testkit.PrivateServer(t, testkit.ServerOptions{})
		newSite(t, server.Database(t)).resumesAfterAnOutage(server.Stop, func() { server.Start(t) }, "information_schema.PROCESSLIST WHERE USER = ?")
	})
	t.Run(config.Postgres, func(t *testing.T) {
		t.Parallel()
		server := testkit.PrivatePostgres(t, "idle_session_timeout=2s")
		newSite(t, server.Database(t)).resumesAfterAnOutage(server.Stop, func() { server.Start(t) }, "pg_stat_activity WHERE usename = ?")
	})
}

// resumesAfterAnOutage takes the server away and brings it back. sessions selects the connections of a user.
func (s *site) resumesAfterAnOutage(stop, start func(), sessions string) {
	const collectors = 5
	t := s.T
	s.Write("env/db.ini", "[dispatcher]\nlease = 4s\n") // sessions get half of it as their wait_timeout
	s.Compile("collect.spl", fmt.Sprintf(collector, ""))
	s.Compile("timer.spl", `DEFINE_SUBPROCESS main() { flow_sleep_until("+2 seconds"); return "rang"; }`)
	daemon, client, db, ctx := s.Dispatcher(), s.client(), s.SQL(), s.Context()
	for i := range collectors {
		_, err := client.Start(ctx, "collect", fmt.Sprint("p", i), connectors.Trigger{})
		s.Check(err)
	}
	s.OK("bose", "schedule", "add", "tick", "timer.spl", "@every 1s", "--overlap", "allow")
	resumes := func(timer string) {
		t.Helper()
		s.Check(expectResult(ctx, client, timer, `"rang"`))
		const ticks = "SELECT COUNT(*) FROM bose_process WHERE process_id LIKE 'tick-%'"
		before := s.count(db, ticks)
		s.Until("the schedule starts another", func() bool { return s.count(db, ticks) > before })
	}

	var sent, failed atomic.Int64
	sending, stopSending := context.WithCancel(ctx)
	var sender errgroup.Group
	sender.Go(func() error {
		for again := false; again || sending.Err() == nil; {
			number := fmt.Sprint(sent.Load())
			err := client.Continue(ctx, fmt.Sprint("p", sent.Load()%collectors), "main", connectors.Trigger{Data: number, Key: number})
			if again = err != nil; !again {
				sent.Add(1)
			} else if failed.Add(1); ctx.Err() != nil {
				return err
			}
		}
		return nil
	})
	s.Until("the load is on", func() bool { return sent.Load() > 20 })
	s.OK("process_start", "timer.spl", "across the restart")
	stop()
	daemon.UntilItLogs("waiting for the database")
	s.Until("a connector has failed", func() bool { return failed.Load() > 0 })
	before := sent.Load()
	start()
	s.Until("the load is on again", func() bool { return sent.Load() > before+20 })
	stopSending()
	s.Check(sender.Wait())
	resumes("across the restart")
	if log := daemon.Stderr.String(); strings.Count(log, "waiting for the database") != 1 || strings.Count(log, "the database is back") != 1 {
		t.Errorf("it should tell of the outage once:\n%s", log)
	}

	// A dispatcher is never idle for long by itself, so it is frozen until the server has closed all its connections.
	s.OK("process_start", "timer.spl", "across the silence")
	s.freeze(daemon)
	db.SetMaxOpenConns(1)
	s.Until("only the test is connected", func() bool {
		return s.count(db, "SELECT COUNT(*) FROM "+sessions, s.DB.User) == 1
	})
	daemon.Signal(syscall.SIGCONT)
	resumes("across the silence")
	s.expectCollected(client, collectors, int(sent.Load()))
}
