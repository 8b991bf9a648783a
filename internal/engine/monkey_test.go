package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

var (
	monkeys    = flag.Int("monkeys", 4, "how many processes TestMonkeys runs")
	monkeySeed = flag.Uint64("monkey-seed", 1, "the seed of TestMonkeys")
)

// A monkey is one process of testdata/monkey.spl, with the tokens that it was sent.
type monkey struct {
	*site
	ops  *ops.Ops
	id   string
	sent []string
	// rough says that its incidents may be discarded, and that it ends by a cancel.
	rough bool
}

// TestMonkeys throws triggers and repairs at processes that act at random. No wait
// may be left beside what ends it, and no trigger may be lost or applied twice.
func TestMonkeys(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		random, o := rand.New(rand.NewPCG(*monkeySeed, 0)), s.open()
		script, err := os.ReadFile("testdata/monkey.spl")
		s.Check(err)
		s.write("monkey.spl", string(script))
		s.query("CREATE TABLE once (id VARCHAR(40) PRIMARY KEY)")
		var troop []*monkey
		for i := range *monkeys {
			m := &monkey{site: s, ops: o, id: fmt.Sprint("m", i), rough: i%2 == 1}
			s.queued(triggers.Start(t.Context(), o, "monkey", 0, m.id, model.Submission{Trigger: model.Trigger{Data: fmt.Sprint(1 + random.IntN(1e9))}}))
			troop = append(troop, m)
		}
		for range 20 {
			s.settle()
			for _, m := range troop {
				m.disturb(random, m.inspect())
			}
			s.clock.Advance(time.Minute)
		}
		for _, m := range troop {
			if m.rough {
				s.ok("cancel", m.id)
			} else {
				s.ok("continue", m.id, "main")
			}
		}
		s.settle()
		for _, m := range troop {
			if m.inspect().Status == model.Errored {
				s.ok("retry", m.id)
			}
		}
		for range 2 {
			s.clock.Advance(time.Hour)
			s.settle()
		}
		for _, m := range troop {
			m.audit()
		}
		if left := s.query("SELECT kind, process_id FROM bose_event WHERE ACTIVATE_FG <> 'E' OR incident = 1"); left != "" {
			t.Errorf("triggers are left:\n%s", left)
		}
	})
}

// inspect checks a process for which nothing is due.
func (m *monkey) inspect() processes.Detail {
	d, err := processes.Show(m.T.Context(), m.ops, m.id)
	m.Check(err)
	for _, incident := range d.Incidents {
		if !strings.Contains(incident.Cause, "by chance") {
			m.T.Fatalf("%s: %s", m.id, incident.Dump)
		}
	}
	for _, s := range d.Subprocesses {
		stuck := s.Wait == "" || s.Wait == "commit" || s.Wait == "checkpoint" || strings.Contains(s.Waiting, "have ended") ||
			!s.Until.IsZero() && !s.Until.After(m.clock.Now()) ||
			slices.ContainsFunc(d.Messages, func(e processes.QueueEntry) bool {
				return s.Wait == "select" || strings.Contains(s.Waiting, "message "+e.Name)
			}) ||
			slices.ContainsFunc(d.Triggers, func(e processes.QueueEntry) bool { return s.Wait == "sleep" && e.Subprocess == s.ID && e.Lock == "" })
		if stuck && !s.Ended() && len(d.Incidents) == 0 {
			m.T.Fatalf("%s is stuck:\n%s%s", s.ID, m.ok("show", m.id), m.ok("log", m.id, "--all"))
		}
	}
	return d
}

func (m *monkey) disturb(random *rand.Rand, d processes.Detail) {
	ctx := m.T.Context()
	for range random.IntN(5) {
		token := fmt.Sprintf("t%03d", len(m.sent))
		m.sent = append(m.sent, token)
		if n := random.IntN(5); n < 2 {
			m.queued(triggers.Send(ctx, m.ops, m.id, "ab"[n:n+1], model.Submission{Trigger: model.Trigger{Data: `"` + token + `"`}}))
		} else {
			lock := []string{"", "", "gate-" + m.id}[n-2]
			m.queued(triggers.Continue(ctx, m.ops, m.id, fmt.Sprint("w", random.IntN(4)), model.Token{}, model.Submission{Trigger: model.Trigger{Code: token, Lock: lock}}))
		}
	}
	var err error
	switch n := random.IntN(4); {
	case len(d.Incidents) == 0:
	case n == 0:
	case n == 1 && m.rough:
		_, err = repairs.Discard(ctx, m.ops, m.id, model.Seen{}, "")
	default:
		_, err = repairs.Retry(ctx, m.ops, m.id, model.Seen{}, nil, "")
	}
	m.Check(err)
}

// audit checks a process that should have ended.
func (m *monkey) audit() {
	d := m.inspect()
	if !d.Status.Ended() || m.rough && len(d.Locks) > 0 {
		m.T.Fatalf("it has not ended, or holds locks:\n%s", m.ok("show", m.id))
	}
	seen := m.ok("log", m.id) + m.query("SELECT code, data FROM bose_event WHERE ACTIVATE_FG = 'E' AND process_id = '"+m.id+"'")
	for _, token := range m.sent {
		if n := strings.Count(seen, token); n > 1 || n == 0 && !m.rough {
			m.T.Errorf("%s of %s was applied or failed %d times:\n%s", token, m.id, n, m.ok("log", m.id, "--all"))
		}
	}
}
