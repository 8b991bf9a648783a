package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/testkit"
)

// sitsOutALock has shell commands, tries and turns running on two dispatchers while
// another program keeps everybody from writing for two leases. None may run twice.
func (s *site) sitsOutALock(lock, unlock string) {
	const lease, work = 3 * time.Second, `echo ran >>launches; until [ -e go ]; do sleep 0.2; done`
	calls := []string{
		`flow_call_with_return('` + work + `; subprocess_continue')`,
		`flow_run(["sh", "-c", '` + work + `'])`,
		`system('` + work + `')`,
	}
	s.Dispatcher("--lease", lease.String())
	var ids []string
	for i, call := range calls {
		s.Compile(fmt.Sprint("s", i, ".spl"), "DEFINE_SUBPROCESS main() { "+call+"; }")
		for range 4 {
			ids = append(ids, strings.TrimSpace(s.OK("process_start", fmt.Sprint("s", i))))
		}
	}
	s.Until("all have begun", func() bool { return len(s.lines("launches")) == len(ids) })
	s.Dispatcher("--lease", lease.String())

	pool := s.SQL()
	conn, err := pool.Conn(s.Context())
	s.Check(err)
	defer conn.Close()
	_, err = conn.ExecContext(s.Context(), lock)
	s.Check(err)
	for end := time.Now().Add(2 * lease); time.Now().Before(end); time.Sleep(lease / 10) { // the lock's length is the fault
		_, err = conn.ExecContext(s.Context(), "SELECT 1")
		s.Check(err)
	}
	_, err = conn.ExecContext(s.Context(), unlock)
	s.Check(err)

	s.Until("every lease has been renewed", func() bool {
		var late int
		now := time.Now().UTC().Format("2006-01-02 15:04:05.000000")
		s.Check(pool.QueryRow("SELECT (SELECT COUNT(*) FROM bose_command WHERE due_at < ?) + (SELECT COUNT(*) FROM bose_dispatcher WHERE lease_until < ?)", now, now).Scan(&late))
		return late == 0
	})
	var deaths, launches int
	s.Check(pool.QueryRow("SELECT (SELECT SUM(deaths) FROM bose_event), (SELECT SUM(launches) FROM bose_command)").Scan(&deaths, &launches))
	s.Write("go", "")
	for _, id := range ids {
		s.OK("bose", "wait", id)
	}
	if ran := len(s.lines("launches")); ran != len(ids) || launches != 8 || deaths != 0 {
		s.T.Errorf("%d flows ran %d times, with %d launches of 8 commands and %d deaths", len(ids), ran, launches, deaths)
	}
}

func TestTimeInWhichNobodyCouldWriteIsNoMissedHeartbeat(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		newSite(t, testkit.SQLite(t)).sitsOutALock("BEGIN IMMEDIATE", "ROLLBACK")
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		newSite(t, testkit.Postgres(t)).sitsOutALock("BEGIN; LOCK TABLE bose_receipt, bose_dispatcher, bose_command, bose_process, bose_event IN EXCLUSIVE MODE", "ROLLBACK")
	})
	t.Run("mysql", func(t *testing.T) {
		t.Parallel()
		server := testkit.PrivateServer(t, testkit.ServerOptions{Kind: testkit.MariaDB})
		db := server.Database(t)
		server.Exec(t, "GRANT RELOAD ON *.* TO "+db.User)
		newSite(t, db).sitsOutALock("FLUSH TABLES WITH READ LOCK", "UNLOCK TABLES")
	})
}

func TestTheNextBackupRemovesWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.Write("env/db.ini", "[dispatcher]\nsnapshot_mode = file\nsnapshot_dir = states\n")
	s.Compile("nap.spl", "DEFINE_SUBPROCESS main() { flow_sleep(); }")
	s.OK("process_start", "nap")
	s.Settle()
	stages := func() int {
		found, err := filepath.Glob(s.Path(".bose-backup-*/lock"))
		s.Check(err)
		return len(found)
	}

	// A backup waits for the lock on the snapshot files, with its hidden folder made.
	states, err := os.Open(s.Path("states"))
	s.Check(err)
	s.Check(syscall.Flock(int(states.Fd()), syscall.LOCK_EX))
	killed := s.Start("bose", "backup", "killed.db")
	s.Until("the first backup has begun", func() bool { return stages() == 1 })
	running := s.Start("bose", "backup", "running.db")
	s.Until("the second has begun, and has spared the first", func() bool { return stages() == 2 })
	killed.Stop(syscall.SIGKILL)
	s.Check(states.Close())
	if code := running.Wait(); code != 0 || stages() != 1 {
		t.Fatalf("the second backup exited with %d, and %d hidden folders are left\n%s", code, stages(), &running.Stderr)
	}

	s.OK("bose", "backup", "next.db")
	if left, _ := filepath.Glob(s.Path(".bose-backup-*")); len(left) > 0 {
		t.Errorf("%q stays", left)
	}
}
