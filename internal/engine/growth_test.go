package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

// Each loop does as many rounds as a continue asks for. Batches keep the mailbox within its limit.
const loops = `
function work() { return 1; }
function messages(n) {
	for (var i = 0; i < n; i++) flow_send(flow_get_process_id(), "m", i);
	for (var i = 0; i < n; i++) flow_receive("m");
}
function one_id(n) { for (var i = 0; i < n; i++) flow_join_subprocess([flow_fork_subprocess("work();", "w")]); }
function new_ids(n) { for (var i = 0; i < n; i++) flow_join_subprocess([flow_fork_subprocess("work();")]); }
function rounds(loop, n) { for (; n > 0; n -= 1000) loop(n < 1000 ? n : 1000); }
DEFINE_SUBPROCESS main() { for (;;) { flow_sleep(); eval(flow_get_resume_code()); } }`

var growthLimits = []struct {
	loop string
	most func(rounds int) int // bytes
}{
	// The counters of waits and arrivals take a byte more for each factor of 128.
	{"messages", func(int) int { return 4 }},
	{"one_id", func(int) int { return 4 }},
	// An ended subprocess takes more room once the snapshot is in parts, which 1,000 do not make it.
	{"new_ids", func(rounds int) int { return 49*min(rounds, 1000) + 60*max(rounds-1000, 0) }},
}

// checkGrowth gives the size of a loop's snapshot after ten rounds, and after all.
func checkGrowth(t testing.TB, loop string, rounds, most int) (early, late int) {
	s := newSite(t, testkit.SQLite(t))
	s.write("loops.spl", loops)
	s.ok("start", "loops", "p")
	size := func(n int) int {
		s.ok("continue", "p", "main", "", fmt.Sprintf("rounds(%s, %9d);", loop, n))
		s.settle()
		size, err := strconv.Atoi(strings.TrimSpace(s.query("SELECT snapshot_size FROM bose_process WHERE JSON_EXTRACT(waiting, '$.kind') = 1 AND status = 'sleeping'")))
		if err != nil {
			t.Fatal(s.ok("show", "p"))
		}
		return size
	}
	if early, late = size(10), size(rounds-10); late-early > most {
		t.Errorf("the snapshot grew from %d to %d bytes", early, late)
	}
	return early, late
}

func TestASnapshotDoesNotGrowWithAge(t *testing.T) {
	t.Parallel()
	const rounds = 300
	for _, limit := range growthLimits {
		t.Run(limit.loop, func(t *testing.T) { checkGrowth(t, limit.loop, rounds, limit.most(rounds)) })
	}
}

func BenchmarkSnapshotGrowth(b *testing.B) {
	const rounds = 100_000
	for _, limit := range growthLimits {
		b.Run(limit.loop, func(b *testing.B) {
			for b.Loop() {
				early, late := checkGrowth(b, limit.loop, rounds, limit.most(rounds))
				b.ReportMetric(float64(early), "bytes@10")
				b.ReportMetric(float64(late), "bytes@100k")
			}
		})
	}
}
