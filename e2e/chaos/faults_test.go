package chaos

import (
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/internal/testkit"
)

// A fault is one kind of harm. It says whether it caught work in progress.
type fault struct {
	name   string
	strike func(*storm, *rand.Rand) (hit bool)
}

var dispatcherFaults = []fault{
	{"SIGKILL", (*storm).kill},
	{"SIGSTOP", (*storm).freeze},
	{"SIGTERM", (*storm).terminate},
	{"SIGKILL of all", (*storm).killAll},
	{"SIGSTOP", (*storm).freeze},
}

var serverFaults = []fault{
	{"database killed", (*storm).killDatabase},
	{"connections cut", (*storm).cutAll},
	{"cut before COMMIT", cutCommits(testkit.BeforeCommit)},
	{"cut after COMMIT", cutCommits(testkit.AfterCommit)},
	{"COMMIT delayed", cutCommits(testkit.LateCommit)},
}

// A storm deals faults from a shuffled deck, so that even a short one has every kind.
type storm struct {
	*site
	daemons []*daemon
	random  *rand.Rand
	deck    []fault
	lasting sync.WaitGroup // faults that go on beside the next ones
	struck  map[string]int
	hits    map[string]int

	finishSplit func(beforeSwitch func()) error
}

func newStorm(s *site, seed uint64) *storm {
	st := &storm{site: s, random: rand.New(rand.NewPCG(seed, 0)), struck: map[string]int{}, hits: map[string]int{}}
	for i := range 3 {
		st.daemons = append(st.daemons, s.newDaemon(i, "dispatcher"))
	}
	s.T.Cleanup(st.lasting.Wait)
	return st
}

func (st *storm) strike() {
	if len(st.deck) == 0 {
		st.deck = append(st.deck, dispatcherFaults...)
		if len(st.nodes) > 0 {
			st.deck = append(st.deck, serverFaults...)
		}
		if st.cluster != nil {
			st.deck = append(st.deck, clusterFaults...)
		}
		st.random.Shuffle(len(st.deck), func(i, j int) { st.deck[i], st.deck[j] = st.deck[j], st.deck[i] })
	}
	f := st.deck[0]
	st.deck = st.deck[1:]
	st.struck[f.name]++
	if f.strike(st, rand.New(rand.NewPCG(st.random.Uint64(), 0))) {
		st.hits[f.name]++
	}
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

// victim locks a dispatcher: the one that the seed picks, or the next if a fault has that one.
func (st *storm) victim(random *rand.Rand) *daemon {
	first := random.IntN(len(st.daemons))
	for i := range st.daemons {
		if d := st.daemons[(first+i)%len(st.daemons)]; d.TryLock() {
			return d
		}
	}
	st.daemons[first].Lock()
	return st.daemons[first]
}

func (st *storm) kill(random *rand.Rand) bool {
	d := st.victim(random)
	defer d.Unlock()
	hit := d.freeze()
	d.stop(syscall.SIGKILL)
	d.start()
	return hit
}

func (st *storm) terminate(random *rand.Rand) bool {
	d := st.victim(random)
	defer d.Unlock()
	hit := d.freeze()
	d.signal(syscall.SIGCONT)
	d.stop(syscall.SIGTERM)
	d.start()
	return hit
}

// killAll is the death of the host, and so on SQLite that of the database too.
func (st *storm) killAll(*rand.Rand) bool {
	for _, d := range st.daemons {
		d.Lock()
		defer d.Unlock()
	}
	hit := testkit.Within(time.Second, 10*time.Millisecond, st.busy)
	for _, d := range st.daemons {
		d.stop(syscall.SIGKILL)
	}
	for _, d := range st.daemons {
		d.start()
	}
	return hit
}

func (st *storm) busy() bool {
	return st.ask("SELECT COUNT(*) FROM bose_process WHERE status IN ('pending', 'sleeping') AND owner <> 0") > 0
}

// freeze stops a dispatcher until others have taken its claims, and a little longer.
func (st *storm) freeze(random *rand.Rand) bool {
	d := st.victim(random)
	hit := d.freeze()
	st.lasting.Go(func() {
		defer d.Unlock()
		testkit.Within(3*lease, 50*time.Millisecond, func() bool { return d.claims() == 0 })
		time.Sleep(upTo(random, lease/2))
		d.signal(syscall.SIGCONT)
	})
	return hit
}

// killDatabase kills the server, or one node of the cluster, and brings it back.
func (st *storm) killDatabase(random *rand.Rand) bool {
	return st.crash(pick(random, st.nodes...), random)
}

func (st *storm) crash(node node, random *rand.Rand) bool {
	hit := testkit.Within(time.Second, 10*time.Millisecond, st.busy)
	node.Kill()
	time.Sleep(upTo(random, lease))
	node.Start(st.T)
	return hit
}

func (st *storm) cutAll(random *rand.Rand) (hit bool) {
	for range 5 {
		time.Sleep(upTo(random, 100*time.Millisecond))
		for _, proxy := range st.proxies {
			hit = proxy.CutAll() > 0 || hit
		}
	}
	return hit
}

// cutCommits cuts a run of commits on one server, whoever makes them: connectors, dispatchers or wrappers.
func cutCommits(moment testkit.Moment) func(*storm, *rand.Rand) bool {
	return func(st *storm, random *rand.Rand) (hit bool) {
		first := random.IntN(len(st.proxies))
		for i := range 20 {
			proxy, pause, delay := st.proxies[(first+i)%len(st.proxies)], upTo(random, 20*time.Millisecond), upTo(random, 300*time.Millisecond)
			cut := proxy.CutAtCommit(moment)
			select {
			case <-cut.Made:
			case <-time.After(100 * time.Millisecond):
				if proxy.Spare() > 0 {
					continue
				}
				<-cut.Made
			}
			hit = true
			st.lasting.Go(func() {
				time.Sleep(delay)
				cut.Deliver()
			})
			time.Sleep(pause)
		}
		return hit
	}
}
