package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/dispatcher"
	"github.com/bose-workflow/bose/internal/testkit"
)

var perShard = flag.Int("per-shard", 0, "count what so many workflows on each shard cost, on clusters of Vitess")

// fullBatch is how many callers a shard needs for its commits to be full.
const fullBatch = 512

// crossings are the flows whose work goes from one shard to another.
var crossings = map[flow]string{
	"locker":   `var n = flow_get_resume_data(); flow_lock("lock-$n"); flow_unlock("lock-$n"); return n + 1;`,
	"parent":   `var n = flow_get_resume_data(); return flow_wait_process(flow_start_process("bench_trivial.spl", id: "child-$n", data: n));`,
	"sender":   `var n = flow_get_resume_data(); flow_send("bench-receiver-$n", "n", n); return n + 1;`,
	"receiver": `return flow_receive("n") + 1;`,
}

// A counted workload is phases, after each of which a dispatcher runs until nothing is due, and a check of the results.
type counted struct {
	name   string
	phases []func(i int) error
	check  func(i int) error
}

func (r *rig) countedWorkloads() []counted {
	startAndExpect := func(name string, f flow, before ...func(i int) error) counted {
		return counted{name, append(before, func(i int) error { return r.start(f, i, i, "") }), func(i int) error { return r.expect(f, i, i+1) }}
	}
	approvals := r.approvalPhases(0)
	message := startAndExpect("a message", "sender", func(i int) error { return r.start("receiver", i, 0, "") })
	message.check = func(i int) error { return r.expect("receiver", i, i+1) }
	return []counted{
		startAndExpect("W1", trivial),
		{"W2", approvals[:2], approvals[2]},
		{"W3", []func(int) error{func(i int) error { return r.start(fanOut, i, branches, "") }}, func(i int) error { return r.expect(fanOut, i, branches*(branches-1)/2) }},
		message,
		startAndExpect("a child", "parent"),
		startAndExpect("a lock", "locker"),
	}
}

// A cost is what one workload made each part do.
type cost struct {
	workflows           int
	shards              []testkit.Usage // of their MySQL servers
	tablets, gate, bose testkit.Usage
}

func (c cost) minus(before cost) cost {
	for i := range c.shards {
		c.shards[i] = c.shards[i].Plus(-1, before.shards[i])
	}
	c.tablets, c.gate, c.bose = c.tablets.Plus(-1, before.tablets), c.gate.Plus(-1, before.gate), c.bose.Plus(-1, before.bose)
	return c
}

func (c cost) mysql() (total testkit.Usage) {
	for _, shard := range c.shards {
		total = total.Plus(1, shard)
	}
	return total
}

func (c cost) each(total int) float64 { return float64(total) / float64(c.workflows) }

// busiest is the rows of the busiest shard, over those of the average one.
func (c cost) busiest() (share float64) {
	rows := func(u testkit.Usage) float64 { return float64(u.RowsRead + u.RowsWritten) }
	for _, shard := range c.shards {
		share = max(share, rows(shard)*float64(len(c.shards))/rows(c.mysql()))
	}
	return share
}

func (c cost) String() string {
	m := c.mysql()
	micros := func(u testkit.Usage) float64 { return c.each(int(u.CPU.Microseconds())) }
	return fmt.Sprintf("%.3f | %.3f | %.4f | %.1f | %.1f | %.2f | %.0f | %.0f | %.0f", c.each(c.gate.Statements), c.each(m.Statements), c.each(m.Commits),
		c.each(m.RowsRead), c.each(m.RowsWritten), c.busiest(), micros(m), micros(c.tablets.Plus(1, c.gate)), micros(c.bose))
}

// costsOn runs the counted workloads on a store, and gives their costs by name.
func costsOn(t *testing.T, url string, shards int, crosses bool, usage func() cost) map[string]cost {
	r, err := newRig(t.Context(), Options{DB: url}, "")
	testkit.Check(t, err)
	r.clear = nil // the whole server goes
	defer r.close()
	for f, body := range crossings {
		_, err := r.client.Compile(r.ctx, "bench_"+string(f)+".spl", []byte("DEFINE_SUBPROCESS main() {"+body+"}"))
		testkit.Check(t, err)
	}
	var n int
	costs := map[string]cost{}
	callAll := func(call func(i int) error) {
		var callers errgroup.Group
		callers.SetLimit(2 * fullBatch * shards) // one batch fills while another commits
		for i := range n {
			callers.Go(func() error { return call(i) })
		}
		testkit.Check(t, callers.Wait())
	}
	read := func() cost {
		c := usage()
		c.workflows, c.bose.CPU = n, testkit.CPUOf(t, os.Getpid())
		return c
	}
	testkit.Check(t, r.drain(dispatcher.Options{}))
	for _, w := range r.countedWorkloads() {
		n = *perShard * shards
		if w.name[0] != 'W' { // these take many times the statements, on any number of shards
			if !crosses {
				break
			}
			n = *perShard / 8
		}
		before := read()
		for _, phase := range w.phases {
			callAll(phase)
			testkit.Check(t, r.drain(dispatcher.Options{}))
		}
		callAll(w.check)
		costs[w.name] = read().minus(before)
	}
	return costs
}

func TestAWorkflowCostsTheSameOnAnyNumberOfShards(t *testing.T) {
	if *perShard == 0 {
		t.Skip("it takes minutes: make bench-shards")
	}
	fmt.Println("| work | shards | statements to vtgate | statements to MySQL | commits | rows read | rows written | busiest shard | µs of MySQL | µs of Vitess | µs of BOSE |")
	all := map[int]map[string]cost{}
	t.Run("mysql", func(t *testing.T) {
		server := testkit.PrivateServer(t, testkit.ServerOptions{Flags: []string{"--log-bin=binlog", "--sync-binlog=0", "--innodb-log-writer-threads=OFF"}})
		all[0] = costsOn(t, server.Database(t).URL(), 1, true, func() cost { return cost{shards: []testkit.Usage{server.Usage(t)}} })
	})
	for _, shards := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(shards), func(t *testing.T) {
			cluster := testkit.PrivateCluster(t, shards, 1)
			all[shards] = costsOn(t, cluster.DB.URL(), shards, shards == 2, func() (c cost) {
				for _, shard := range cluster.Shards() {
					c.shards, c.tablets = append(c.shards, shard.MySQL.Usage(t)), c.tablets.Plus(1, shard.Tablet.Usage(t))
				}
				c.gate = cluster.Gates()[0].Usage(t)
				return c
			})
		})
	}
	for _, w := range new(rig).countedWorkloads() {
		name := w.name
		var onVitess []cost
		for shards, label := range []string{"no Vitess", "1", "2", "", "4"} {
			c, counted := all[shards][name]
			if !counted {
				continue
			}
			fmt.Printf("| %s | %s | %s |\n", name, label, c)
			if shards > 0 {
				onVitess = append(onVitess, c)
			}
		}
		if name[0] == 'W' && len(onVitess) > 0 {
			checkLevel(t, name, onVitess)
		}
	}
}

// checkLevel wants each count for a workflow to stay within a fifth, and no shard to do a tenth more than its share.
func checkLevel(t *testing.T, workload string, costs []cost) {
	counts := map[string][]float64{}
	for _, c := range costs {
		m := c.mysql()
		for what, total := range map[string]int{"statements": m.Statements, "rows read": m.RowsRead, "rows written": m.RowsWritten} {
			counts[what] = append(counts[what], c.each(total))
		}
		if c.busiest() > 1.1 {
			t.Errorf("%s: the busiest of %d shards does %.2f times its share", workload, len(c.shards), c.busiest())
		}
	}
	for what, values := range counts {
		if slices.Max(values) > 1.2*slices.Min(values) {
			t.Errorf("%s: the %s for a workflow are %.3f", workload, what, values)
		}
	}
}
