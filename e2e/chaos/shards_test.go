package chaos

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
	"github.com/bose-workflow/bose/internal/testkit"
)

var clusterFaults = []fault{
	{"tablet killed", func(st *storm, random *rand.Rand) bool {
		return st.crash(pick(random, st.cluster.Shards()...).Tablet, random)
	}},
	{"vtgate killed", func(st *storm, random *rand.Rand) bool {
		return st.crash(pick(random, st.cluster.Gates()...), random)
	}},
}

// useCluster puts the site on two shards, behind two vtgates.
func (s *site) useCluster(t *testing.T) {
	s.cluster = testkit.PrivateCluster(t, 2, 2)
	s.Site = testkit.NewSite(t, s.cluster.DB)
	s.findShards()
}

func (s *site) findShards() {
	s.nodes = nil
	for _, shard := range s.cluster.Shards() {
		s.nodes = append(s.nodes, shard.MySQL.Nodes()[0])
	}
}

// reshard splits the two shards into four. It begins before the fault that comes after a third of
// them, so that the next strike while rows are copied. After two thirds it waits for the copy, has
// addLoad set off the next callers, and switches the traffic among them.
func (st *storm) reshard(fault int, addLoad func()) {
	if st.cluster == nil {
		return
	}
	if fault == *faults/3+1 {
		var err error
		st.finishSplit, err = st.cluster.BeginSplit()
		st.Check(err)
	}
	if fault == 2**faults/3+1 {
		var before int
		st.Check(st.finishSplit(func() {
			addLoad()
			testkit.Within(patience, 50*time.Millisecond, func() bool { before = st.alive(); return before > 0 })
		}))
		st.findShards()
		st.T.Logf("the traffic was switched to %d shards, with %d processes alive before and %d after", len(st.nodes), before, st.alive())
		if before <= 0 {
			st.T.Error("the switch met no live process, so the run says nothing of it")
		}
	}
}

// readShards adds what only a run on shards leaves.
func (s *site) readShards(h *check.History) {
	testkit.CheckHomes(s.T, s.DB)
	h.Visits = s.readDoors()
	for i := range accounts {
		h.Slots[accountName(i)] = 1
	}
	var lock string
	s.each("SELECT lock_id FROM bose_lock_ticket", func() { h.Held = append(h.Held, lock) }, &lock)
}

// readDoors gives the visits of a run on shards, where no row can count who is in a room.
// Each process notes on its own shard when it comes and goes, and all the shards have one clock.
func (s *site) readDoors() (visits []check.Visit) {
	type passage struct {
		check.Visit
		step int
		at   string
	}
	var passages []passage
	var p passage
	s.each("SELECT process, room, step, passed_at FROM chaos_door", func() { passages = append(passages, p) }, &p.Process, &p.Room, &p.step, &p.at)
	slices.SortFunc(passages, func(a, b passage) int { return cmp.Compare(a.at, b.at) })
	inside := map[string]int{}
	for _, p := range passages {
		inside[p.Room] += p.step
		if p.step > 0 {
			p.Inside = inside[p.Room]
			visits = append(visits, p.Visit)
		}
	}
	return visits
}
