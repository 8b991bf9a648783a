package testkit

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func mustExec(t *testing.T, db *sql.DB, statements string) {
	t.Helper()
	if _, err := db.Exec(statements); err != nil {
		t.Fatal(err)
	}
}

func count(t *testing.T, db *sql.DB, query string) (n int) {
	t.Helper()
	if err := db.QueryRow(query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestEachDatabaseIsNewAndEmpty(t *testing.T) {
	t.Parallel()
	const tables = "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()"
	first := Connect(t, MySQL(t))
	mustExec(t, first, "CREATE TABLE t (id INT PRIMARY KEY)")
	second := Connect(t, MySQL(t))
	if a, b := count(t, first, tables), count(t, second, tables); a != 1 || b != 0 {
		t.Errorf("the databases hold %d and %d tables, want 1 and 0", a, b)
	}
}

func TestThePortNeedsAPassword(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"root", testUser} {
		db := MySQL(t)
		db.User, db.Password = user, ""
		if err := Connect(t, db).Ping(); err == nil || !strings.Contains(err.Error(), "Access denied") {
			t.Errorf("%s without a password: %v", user, err)
		}
	}
}

func TestCommitsSurviveKillAndStop(t *testing.T) {
	t.Parallel()
	server := PrivateServer(t, ServerOptions{})
	db := Connect(t, server.Database(t))
	mustExec(t, db, "CREATE TABLE t (id INT PRIMARY KEY)")
	for i, end := range []func(){server.Kill, server.Stop} {
		mustExec(t, db, fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
		end()
		if db.Ping() == nil {
			t.Fatal("the server still answers")
		}
		server.Start(t)
		if got := count(t, db, "SELECT COUNT(*) FROM t"); got != i+1 {
			t.Fatalf("%d rows are left of %d", got, i+1)
		}
	}
}

func TestAKilledGaleraNodeCatchesUp(t *testing.T) {
	if ServerKind() != Galera {
		t.Skip("for make test-galera")
	}
	server := PrivateServer(t, ServerOptions{})
	all := server.Database(t)
	db := Connect(t, all)
	mustExec(t, db, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
	server.Nodes()[0].Kill()
	Until(t, "another node takes a write", func() bool {
		_, err := db.Exec("INSERT IGNORE INTO t VALUES (2)")
		return err == nil
	})
	server.Nodes()[0].Start(t)
	all.Hosts = all.Hosts[:1]
	if got := count(t, Connect(t, all), "SELECT COUNT(*) FROM t"); got != 2 {
		t.Errorf("the node came back with %d rows, want 2", got)
	}
}

const roleVariable = "BOSE_TESTKIT_CHILD"

// again is this test binary, running only the calling test, as its child.
func again(t *testing.T, env ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), roleVariable+"=1"), env...)
	return cmd
}

func TestNothingOutlivesAKilledTestBinary(t *testing.T) {
	if os.Getenv(roleVariable) != "" {
		server := PrivateServer(t, ServerOptions{})
		fmt.Println(server.nodes[0].Addr(), server.scratch.path)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	_, err := recipeFor(ServerKind())
	Check(t, err)
	cmd := again(t)
	stdin, _ := cmd.StdinPipe()
	defer stdin.Close()
	stdout, _ := cmd.StdoutPipe()
	Check(t, cmd.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	address, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
	answers := func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
	if !answers() {
		t.Errorf("no server at what the child printed: %q", line)
	}
	Check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	Until(t, "the server and its folder are gone", func() bool {
		_, err := os.Stat(dir)
		return os.IsNotExist(err) && !answers()
	})
}

func TestAMissingServerSkipsExceptInCI(t *testing.T) {
	if os.Getenv(roleVariable) != "" {
		MySQL(t)
		return
	}
	missing := []string{"BOSE_TEST_SERVER=mysql", "BOSE_TEST_MYSQLD=/nonexistent/mysqld"}
	output, err := again(t, append(missing, "CI=")...).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "SKIPPED") {
		t.Errorf("outside CI: %v\n%s", err, output)
	}
	output, err = again(t, append(missing, "CI=true")...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "not installed") {
		t.Errorf("in CI: %v\n%s", err, output)
	}
}
