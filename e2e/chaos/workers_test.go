package chaos

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A crew is the workers, the server that they ask, and the call queues of the workload.
type crew struct {
	*storm
	load    *load // set before the first strike
	url     string
	server  *daemon
	workers []*daemon
	strikes int

	stopWatching func()
	queues       []check.Queue
}

func newCrew(st *storm) *crew {
	c := &crew{storm: st, queues: []check.Queue{{Name: "jobs", Concurrency: 6}, {Name: "runs", Concurrency: 2}}}
	for _, q := range c.queues {
		c.ok("queue", "set", q.Name, "--concurrency", strconv.Itoa(q.Concurrency), "--rate", "100/s", "--per-key", "3")
	}
	token, err := c.command(0, "token", "add", "crew", "--role", "worker").Output()
	c.Check(err)
	c.Write("token", string(token))
	c.server = c.newDaemon(1, "serve", "--listen", "127.0.0.1:0")
	address := regexp.MustCompile(`url=http://(\S+) `).FindStringSubmatch(c.server.log())[1]
	c.url, c.server.args = "http://"+address, []string{"serve", "--listen", address} // its later lives keep the port
	for i := range 2 {
		c.workers = append(c.workers, c.newDaemon(i, "worker", "jobs", "--url", c.url, "--token-file", "token",
			"--concurrency", "5", "--lease", lease.String(), "--", "./job.sh", strconv.Itoa(i)))
	}
	ctx, cancel := context.WithCancel(c.T.Context())
	var watching sync.WaitGroup
	watching.Go(func() { c.watchQueues(ctx) })
	c.stopWatching = func() { cancel(); watching.Wait() }
	c.T.Cleanup(c.stopWatching)
	return c
}

// watchQueues notes the most tries of each queue that the store ever shows as running.
func (c *crew) watchQueues(ctx context.Context) {
	for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
		for i, q := range c.queues {
			running := c.ask("SELECT COUNT(*) FROM bose_command WHERE state = 'R' AND queue = ?", q.Name)
			if running > q.Peak && c.cluster != nil {
				running = c.begunAndRunning(q.Name)
			}
			c.queues[i].Peak = max(q.Peak, running)
		}
	}
}

// begunAndRunning counts a queue's tries on shards. There a row also says "running" while its take is still open, and may yet be
// put back, and the shards are read at different moments. So only tries whose programs had begun before the reading are counted.
func (c *crew) begunAndRunning(queue string) (running int) {
	begun := map[string]int{}
	for _, l := range c.launches() {
		begun[l.Key]++
	}
	rows, err := c.sql.Query("SELECT idempotency_key, launches FROM bose_command WHERE state = 'R' AND queue = ?", queue)
	if err != nil {
		return 0 // a shard is away
	}
	defer rows.Close()
	for rows.Next() {
		var key string
		var launch int
		if rows.Scan(&key, &launch) == nil && begun[key] >= launch {
			running++
		}
	}
	if rows.Err() != nil {
		return 0
	}
	return running
}

var crewFaults = []struct {
	name   string
	strike func(*crew) (hit bool)
}{
	{"worker SIGSTOP", (*crew).freezeWorker},
	{"worker SIGKILL", func(c *crew) bool { return c.restartWorker(syscall.SIGKILL) }},
	{"worker SIGSTOP", (*crew).freezeWorker},
	{"server SIGKILL", (*crew).killServer},
	{"worker SIGTERM", func(c *crew) bool { return c.restartWorker(syscall.SIGTERM) }},
}

// strike deals the crew's faults in turn, beside those of the storm.
func (c *crew) strike() {
	f := crewFaults[c.strikes%len(crewFaults)]
	c.strikes++
	c.struck[f.name]++
	if f.strike(c) {
		c.hits[f.name]++
	}
}

// tries reads what the workers' program has recorded.
func (s *site) tries() (tries []check.Try) {
	for line := range strings.Lines(s.Read("tries")) {
		var t check.Try
		if _, err := fmt.Sscan(line, &t.Process, &t.Number, &t.Worker); err == nil {
			tries = append(tries, t)
		}
	}
	return tries
}

// busyWorker starts a job for the fault to strike, so that no fault depends on the workload's luck. It locks
// the worker that begins that job, and gives its try. If none does soon, any worker will do.
func (c *crew) busyWorker() (d *daemon, try check.Try, busy bool) {
	target := &caller{load: c.load, flow: "work", id: fmt.Sprint("struck", c.strikes), client: c.load.clients[0]}
	c.load.callers.Go(func() { target.start(job{By: target.id}, "") })
	busy = testkit.Within(3*lease, 20*time.Millisecond, func() bool {
		tries := c.tries()
		i := slices.IndexFunc(tries, func(t check.Try) bool { return t.Process == target.id })
		if i >= 0 {
			try = tries[i]
		}
		return i >= 0
	})
	c.workers[try.Worker].Lock()
	return c.workers[try.Worker], try, busy
}

func (c *crew) restartWorker(signal syscall.Signal) bool {
	d, _, busy := c.busyWorker()
	defer d.Unlock()
	d.stop(signal)
	d.start()
	return busy
}

// freezeWorker stops a worker until another has begun its job, and then lets it send its stale result.
func (c *crew) freezeWorker() bool {
	d, try, busy := c.busyWorker()
	d.signal(syscall.SIGSTOP)
	c.lasting.Go(func() {
		defer d.Unlock()
		testkit.Within(6*lease, 50*time.Millisecond, func() bool {
			return !busy || slices.ContainsFunc(c.tries(), func(t check.Try) bool { return t.Process == try.Process && t.Number > try.Number })
		})
		d.signal(syscall.SIGCONT)
	})
	return busy
}

func (c *crew) killServer() bool {
	d, _, busy := c.busyWorker()
	d.Unlock()
	c.server.stop(syscall.SIGKILL)
	c.server.start()
	return busy
}

// stop ends the crew, and gives the queues as they were seen.
func (c *crew) stop() (queues []check.Queue) {
	c.stopWatching()
	refused := 0
	for _, d := range c.workers {
		d.stop(syscall.SIGTERM)
		refused += strings.Count(d.log(), "lost its lease")
	}
	c.server.stop(syscall.SIGTERM)
	c.T.Logf("%d tries of jobs, %d of them refused for a lost lease; queues %+v", len(c.tries()), refused, c.queues)
	return c.queues
}
