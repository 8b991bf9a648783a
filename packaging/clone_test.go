package packaging_test

import (
	"flag"
	"fmt"
	"image/png"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

var fromClone = flag.Bool("clone", false, "build the last commit in a clone, and install it in each way")

// manual is the 2006 manual's steps for running a flow. $B is the prefix of a classic command.
const manual = `
cat >order.spl <<'END'
DEFINE_SUBPROCESS main() {
  flow_actionstate_block("take the order");
  flow_call_with_return("./pay.sh", "500", "charge");
  return flow_get_resume_code();
}
END
cat >pay.sh <<'END'
#!/bin/sh
subprocess_continue "$1" "$2" '' "paid $3"
END
chmod +x pay.sh
${B}dispatcher.pl >dispatcher.log 2>&1 &
trap "kill $!; wait; cat dispatcher.log" EXIT
${B}compile_script.sh order.spl
${B}process_start order.spl odr_1
test "$($BOSE wait odr_1 --timeout 2m)" = '"paid 500"'
test "$(${B}write_log odr_1)" = "$TMPDIR/log.odr_1.png"
test "$(${B}delete_log)" = 'removed 0 processes'
test "$($BOSE ps --all --json | grep -c odr_1)" = 1
`

func TestFromAClone(t *testing.T) {
	if !*fromClone {
		t.Skip("it takes minutes: run make test-install")
	}
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	run(t, "git", "clone", "--quiet", "file://"+strings.TrimSpace(run(t, "git", "rev-parse", "--show-toplevel")), in("clone"))
	run(t, "make", "-C", in("clone"), "VERSION=1.2.3", "PREFIX=/usr/local/bose", "DIST="+in("dist"), "dist")
	run(t, "make", "-C", in("clone"), "PREFIX="+in("made"), "DESTDIR=", "install")
	run(t, "env", "GOBIN="+in("go/bin"), "go", "install", "-C", in("clone"), "./cmd/...")
	if err := os.RemoveAll(in("clone")); err != nil {
		t.Fatal(err)
	}
	run(t, "tar", "-C", dir, "-xzf", in("dist/bose-1.2.3.tar.gz"))
	run(t, "dpkg-deb", "--extract", in("dist/bose_1.2.3_"+strings.TrimSpace(run(t, "dpkg", "--print-architecture"))+".deb"), in("deb"))

	server := testkit.PrivateServer(t, testkit.ServerOptions{})
	t.Run("make install", func(t *testing.T) { followOnMySQL(t, server, in("made"), "file") })
	t.Run("tarball", func(t *testing.T) { follow(t, in("bose-1.2.3/bin")+"/", in("bose-1.2.3/bin/bose"), "") })
	t.Run("deb", func(t *testing.T) { followOnMySQL(t, server, in("deb/usr/lib/bose"), "db") })
	t.Run("go install", func(t *testing.T) { follow(t, in("go/bin/bose")+" ", in("go/bin/bose"), "") })
}

// followOnMySQL starts at the manual's step that makes the database.
func followOnMySQL(t *testing.T, server *testkit.Server, home, snapshotMode string) {
	db := server.Database(t)
	host, port, _ := net.SplitHostPort(db.Hosts[0])
	settings := fmt.Sprintf("[db]\nhost = %s\nport = %s\ndatabase = bose\nuser = %s\npassword = \"%s\"\n[dispatcher]\nsnapshot_mode = %s\n",
		host, port, db.User, db.Password, snapshotMode)
	if err := os.WriteFile(filepath.Join(home, "env", "db.ini"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	mysql := strings.Join(server.Client(t, "mysql"), " ")
	t.Cleanup(func() { run(t, "sh", "-c", mysql+" -e 'DROP DATABASE bose'") })
	follow(t, home+"/bin/", home+"/bin/bose", strings.Join(server.Client(t, "mysqladmin"), " ")+" create bose\n"+mysql+" bose <"+home+"/env/create_tbl.sql")
	if got := run(t, "sh", "-c", mysql+" bose -Ne 'SELECT process_id, status FROM bose_process' 2>/dev/null"); got != "odr_1\tdone\n" {
		t.Errorf("the server holds %q", got)
	}
}

// follow runs the steps as a new user would, with nothing of BOSE in the environment.
func follow(t *testing.T, prefix, program, first string) {
	dir := t.TempDir()
	shell := exec.Command("sh", "-exc", first+manual)
	shell.Dir, shell.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "TMPDIR=" + dir, "B=" + prefix, "BOSE=" + program}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if picture, err := png.Decode(strings.NewReader(read(t, dir, "log.odr_1.png"))); err != nil || picture.Bounds().Dy() < 100 {
		t.Errorf("write_log made no picture: %v", err)
	}
}
