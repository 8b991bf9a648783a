package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

func vitessSite(t *testing.T) *site {
	if testkit.ServerKind() != testkit.Vitess {
		t.Skip("make test-vitess runs this test")
	}
	return newSite(t, testkit.MySQL(t))
}

// idOn gives an id that starts with prefix, and lives on a shard.
func (s *site) idOn(shard, prefix string) string {
	s.T.Helper()
	pool := s.SQL()
	defer pool.Close()
	for n := 0; ; n++ {
		id := fmt.Sprint(prefix, n)
		homes, err := testkit.Rows(pool, "SELECT shard FROM bose_id WHERE id = ?", id)
		s.Check(err)
		if homes[0][0] == shard {
			return id
		}
	}
}

func (s *site) column(statement string) []string {
	s.T.Helper()
	pool := s.SQL()
	defer pool.Close()
	rows, err := testkit.Rows(pool, statement)
	s.Check(err)
	return slices.Concat(rows...)
}

// ends waits for a process, which must give this result.
func (s *site) ends(id, want string) {
	s.T.Helper()
	if got := strings.TrimSpace(s.OK("bose", "wait", id)); !strings.Contains(got, want) {
		s.T.Errorf("%s gave %s, want %s", id, got, want)
	}
}

const evalScript = `DEFINE_SUBPROCESS main() { var result; eval(flow_get_resume_code()); return result; }`

func (s *site) startEval(id, code string) { s.OK("bose", "start", "eval", id, "", code) }

func TestOneKeyStartsOneProcessWhateverItsShard(t *testing.T) {
	s := vitessSite(t)
	s.Compile("nap.spl", `DEFINE_SUBPROCESS main() { }`)
	ids := []string{s.idOn("-80", "p"), s.idOn("80-", "q"), s.idOn("-80", "r"), s.idOn("80-", "s")}
	const keys = 3
	var starts sync.WaitGroup
	for _, id := range ids {
		starts.Go(func() {
			for key := range keys {
				s.OK("bose", "start", "nap", fmt.Sprint(id, "-", key), "--key", fmt.Sprint("key", key))
			}
		})
	}
	starts.Wait()
	if started := s.column("SELECT process_id FROM bose_process"); len(started) != keys {
		t.Fatalf("%d keys started %q", keys, started)
	}
	s.Settle()
	s.OK("bose", "purge", "--older-than", "0s")
	if left := s.column("SELECT trigger_key FROM bose_key_home"); len(left) > 0 {
		t.Errorf("the purge left the homes of %q", left)
	}
	s.OK("bose", "start", "nap", "again", "--key", "key0")
	s.Settle()
	s.OK("bose", "wait", "again")
}

func TestATransactionKeepsToItsOwnShard(t *testing.T) {
	s := vitessSite(t)
	s.column("CREATE TABLE ledger (owner VARCHAR(191), n INT, PRIMARY KEY (owner, n))")
	testkit.PlaceTable(t, s.DB, "ledger", "owner")
	s.Write("env/db.ini", "[limits]\ntransaction = 3s\n")
	s.Compile("pay.spl", `
		function add(owner, n) { return ["INSERT INTO ledger (owner, n) VALUES (?, ?)", owner, n]; }
		function attempt(statements) {
			try (e) { write(json_dump(flow_transaction(statements)) ~ "\n"); catch SqlEx: write(e.description ~ "\n"); }
		}
		DEFINE_SUBPROCESS main() {
			var me = flow_get_process_id(), other = flow_get_resume_data();
			attempt([add(me, 1), ["SELECT n FROM ledger WHERE owner = ?", me]]);
			attempt([add(me, 2), add(other, 2)]);
			attempt([add(me, 3), ["UPDATE ledger SET n = n + 10"]]);
			attempt([add(me, 4), add(me, 1)]);
			attempt([add(me, 5), ["DELETE FROM bose_process WHERE process_id = ?", me]]);
			attempt([add(me, 6), ["SELECT SLEEP(30) FROM ledger WHERE owner = ?", me]]);
			attempt([add(me, 7), ["INSERT INTO bose_event (kind, script, process_id) VALUES ('start', 'pay', ?)", other]]);
			attempt([add(me, 9), ["SELECT n FROM ledger WHERE owner = ?", other]]);
			attempt([add(me, 8)]);
		}`)
	s.OK("bose", "start", "pay", s.idOn("-80", "p"), "--data", `"`+s.idOn("80-", "q")+`"`)
	got := strings.Split(strings.TrimSpace(s.Settle()), "\n")
	const past = "statement 2 failed: it reaches past the shard of this process"
	want := []string{`"rows":[{"n":1}]`, past, past, "Duplicate entry", "BOSE's own tables", "for more than 3s", past, "reaches past the shard", `"changes":1`}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got:\n%s\nwant lines with %q", strings.Join(got, "\n"), want)
	}
	if rows := s.column("SELECT n FROM ledger ORDER BY n"); !slices.Equal(rows, []string{"1", "8"}) {
		t.Errorf("the ledger has %v", rows)
	}
}

// One dispatcher runs throughout: while the main shard, 80-, is down, when it is back, and after a split.
func TestADispatcherOutlastsAShardThatIsDownAndASplit(t *testing.T) {
	c := testkit.PrivateCluster(t, 2, 1)
	s := newSite(t, c.DB)
	s.OK("bose", "init")
	s.Compile("eval.spl", evalScript)
	const up, down = "-80", "80-"
	nearLock, farLock := s.idOn(up, "lock"), s.idOn(down, "lock")
	far, holder, waiter := s.idOn(down, "far"), s.idOn(up, "holder"), s.idOn(down, "waiter")
	d := s.Dispatcher()
	s.startEval(far, `result = flow_receive("m") ~ flow_receive("m");`)
	s.startEval(holder, fmt.Sprintf(`flow_lock(%q); try (e) { flow_sleep(); catch CancelEx: write("cancelled"); }`, farLock))
	s.Until("the lock is held", func() bool { return len(s.column("SELECT 1 FROM bose_grant")) == 1 })
	s.startEval(waiter, fmt.Sprintf(`result = flow_lock(%q) + flow_create_lock(%[1]q) + 10;`, farLock))

	c.Shards()[1].Tablet.Kill()
	sender, needy, parent := s.idOn(up, "sender"), s.idOn(up, "needy"), s.idOn(up, "parent")
	s.startEval(sender, fmt.Sprintf(`flow_send(%q, "m", "one"); flow_send(%[1]q, "m", "two"); result = "sent";`, far))
	s.startEval(needy, fmt.Sprintf(`result = flow_create_lock(%q) + 20;`, farLock))
	s.startEval(parent, fmt.Sprintf(`flow_lock(%q); flow_run(["true"]); flow_wait_process(flow_start_process("eval", id: %q)); result = "went on";`, nearLock, s.idOn(up, "child")))
	s.ends(parent, "went on")

	c.Shards()[1].Tablet.Start(t)
	s.ends(far, "onetwo")
	s.ends(needy, "20")

	s.OK("bose", "send", holder, "before")
	s.Check(c.Split())
	s.OK("bose", "cancel", holder) // it must count as later than the message, on a shard that counts afresh
	s.ends(waiter, "11")
	if log := s.OK("bose", "log", holder, "--all"); !strings.Contains(log, `the message "before" was dropped`) {
		t.Errorf("the cancel did not drop the message:\n%s", log)
	}
	for _, shard := range c.Shards() {
		id := s.idOn(shard.Name, "new")
		s.startEval(id, `result = "ran";`)
		s.ends(id, "ran")
	}
	keys := s.column("SELECT process_key FROM bose_process ORDER BY process_key")
	if len(slices.Compact(slices.Clone(keys))) != len(keys) {
		t.Errorf("keys repeat: %v", keys)
	}
	if code := d.Stop(syscall.SIGTERM); code != 0 {
		t.Errorf("the dispatcher exited with %d", code)
	}
	testkit.CheckHomes(t, c.DB)
}
