package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

func eachStore(b *testing.B, benchmark func(b *testing.B, s *site)) {
	b.Run(config.SQLite, func(b *testing.B) { benchmark(b, newSite(b, testkit.SQLite(b))) })
	b.Run(config.MySQL, func(b *testing.B) {
		benchmark(b, newSite(b, testkit.PrivateServer(b, testkit.ServerOptions{Durable: true}).Database(b)))
	})
}

// BenchmarkBesideEndlessLoops times a new process, from its start to its result,
// while four endless loops run for each worker.
func BenchmarkBesideEndlessLoops(b *testing.B) {
	const workers, loops = 4, 16
	eachStore(b, func(b *testing.B, s *site) {
		s.Compile("spin.spl", spinner)
		s.Compile("quick.spl", `DEFINE_SUBPROCESS main() { return 1; }`)
		daemon, client, ctx := s.Dispatcher("--workers", fmt.Sprint(workers)), s.client(), s.Context()
		defer daemon.Stop(syscall.SIGKILL)
		start := func(script string) string {
			id, err := client.Start(ctx, script, "", connectors.Trigger{})
			s.Check(err)
			return id
		}
		for range loops {
			start("spin")
		}
		s.Until("every loop runs", func() bool { return len(s.lines("busy")) == loops })
		var worst time.Duration
		for b.Loop() {
			began := time.Now()
			s.Check(expectResult(ctx, client, start("quick"), "1"))
			worst = max(worst, time.Since(began))
		}
		b.ReportMetric(worst.Seconds()*1000, "worst-ms")
	})
}

// BenchmarkTwoDispatchers compares one dispatcher with two, each with GOMAXPROCS=1,
// on turns that compute for 20 ms. It needs two idle cores.
func BenchmarkTwoDispatchers(b *testing.B) {
	const turns, turnTime = 300, 20 * time.Millisecond
	eachStore(b, func(b *testing.B, s *site) {
		s.Compile("work.spl", `DEFINE_SUBPROCESS main() {
			var sum = 0, rounds = flow_get_resume_data();
			for (var i = 0; i < rounds; i++) sum += i % 7;
			return sum;
		}`)
		client := s.client()
		// drain queues turns, and gives the time and the processor time in which dispatchers do them all.
		drain := func(dispatchers, turns, rounds int) (took, computed time.Duration) {
			var starts errgroup.Group
			for ctx := s.Context(); turns > 0; turns-- {
				starts.Go(func() error {
					_, err := client.Start(ctx, "work", "", connectors.Trigger{Data: fmt.Sprint(rounds)})
					return err
				})
			}
			s.Check(starts.Wait())
			began := time.Now()
			var daemons []*testkit.Job
			for range dispatchers {
				daemons = append(daemons, s.Start("/usr/bin/env", "GOMAXPROCS=1", "dispatcher", "--until-idle"))
			}
			for _, d := range daemons {
				if code := d.Wait(); code != 0 {
					b.Fatalf("a dispatcher exited with %d:\n%s", code, &d.Stderr)
				}
				computed += d.Cmd.ProcessState.UserTime()
			}
			return time.Since(began), computed
		}
		const trial, trialRounds = 10, 2_000_000
		_, computed := drain(1, trial, trialRounds)
		rounds := int(trial * trialRounds * turnTime / computed)

		var one, two time.Duration
		for b.Loop() {
			took, _ := drain(1, turns, rounds)
			one += took
			took, _ = drain(2, turns, rounds)
			two += took
		}
		s.expectCalm()
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(b.N*turns)/one.Seconds(), "one-turns/s")
		b.ReportMetric(float64(b.N*turns)/two.Seconds(), "two-turns/s")
		b.ReportMetric(one.Seconds()/two.Seconds(), "ratio")
	})
}
