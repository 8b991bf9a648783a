package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A releaser compiles new versions of the workload, and upgrades whatever is alive to each.
type releaser struct {
	*site
	random  *rand.Rand
	first   string // the source of version 1
	version int
	running sync.WaitGroup

	mu   sync.Mutex
	told []check.Upgrade
}

func newReleaser(s *site, seed uint64) *releaser {
	r := &releaser{site: s, random: rand.New(rand.NewPCG(seed, 1<<32)), first: s.Read("flow.spl"), version: 1}
	s.T.Cleanup(r.running.Wait)
	return r
}

// release registers the next version, and begins an upgrade that goes on beside the next fault.
func (r *releaser) release() {
	r.version++
	// The macro changes most functions, and the blank lines move nearly every place.
	const gap = "// The test puts blank lines here."
	edit := strings.NewReplacer("#define VERSION 1", fmt.Sprint("#define VERSION ", r.version), gap, strings.Repeat("\n", r.version))
	r.Write("flow.spl", edit.Replace(r.first))
	var err error
	// Compiling the same text again makes no further version, so a try that was cut off does no harm.
	if !testkit.Within(patience, 250*time.Millisecond, func() bool { err = r.bose(r.version, "compile", "flow.spl"); return err == nil }) {
		r.Check(err)
	}
	upgrade := testkit.StartJob(r.T, r.command(r.version, "upgrade", "--script", "flow.spl", "--to", strconv.Itoa(r.version), "--timeout", "3s", "--json"))
	if r.random.IntN(4) == 0 { // the operator's own host dies
		time.AfterFunc(upTo(r.random, 500*time.Millisecond), func() { _ = upgrade.Cmd.Process.Kill() }) // it may have ended already
	}
	r.running.Go(func() {
		upgrade.Wait()
		var moves []check.Upgrade
		if json.Unmarshal([]byte(upgrade.Stdout.String()), &moves) != nil {
			return // it was cut off, so each process may be on either version
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.told = append(r.told, moves...)
	})
}

// resumeRefused lets the processes go on that were paused because their queued upgrade was
// refused, as it is for one that was moved to another line meanwhile. A later call makes up for one that fails.
func (r *releaser) resumeRefused() {
	rows, _ := testkit.Rows(r.sql, "SELECT DISTINCT p.process_id FROM bose_event e JOIN bose_process p ON p.process_id = e.process_id AND p.process_key = e.process_key"+
		" WHERE e.ACTIVATE_FG = 'E' AND e.cause LIKE '%paused until bose resume' AND p.paused = 1")
	for _, row := range rows {
		_ = r.bose(0, "resume", row[0])
	}
}
