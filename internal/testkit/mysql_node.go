package testkit

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// A Node is one server process with its data. It keeps its address and its
// data when it is started again.
type Node struct {
	server *Server
	dir    string
	port   int
	// Galera's ports for the group, and for incremental and full state transfers.
	groupPort, istPort, sstPort int

	mu     sync.Mutex
	daemon *child
}

// Addr is the node's host:port.
func (n *Node) Addr() string { return loopback(n.port) }

// Socket is the path of the node's socket, on which root needs no password.
func (n *Node) Socket() string { return filepath.Join(n.dir, "sock") }

// Kill ends the node with SIGKILL, as a crash would.
func (n *Node) Kill() { n.child().end(syscall.SIGKILL) }

// Stop shuts the node down in good order.
func (n *Node) Stop() { n.child().end(syscall.SIGTERM) }

// Signal sends the node a signal, such as SIGSTOP or SIGCONT.
func (n *Node) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	Check(t, n.child().process.Signal(signal))
}

// Start brings back a node that was killed or stopped, and waits until it
// serves. A Galera node rejoins the others; with none left, use Server.Start.
func (n *Node) Start(t testing.TB) {
	t.Helper()
	Check(t, n.start(false))
}

func (n *Node) child() *child {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.daemon
}

func (n *Node) running() bool {
	daemon := n.child()
	return daemon != nil && daemon.running()
}

func (n *Node) data() string { return filepath.Join(n.dir, "data") }
func (n *Node) log() string  { return filepath.Join(n.dir, "log") }

// flags are those of both the installer and the daemon.
func (n *Node) flags() []string {
	flags := []string{"--datadir=" + n.data(), "--tmpdir=" + n.dir, "--skip-name-resolve", "--innodb-buffer-pool-size=128M"}
	if login, err := user.Current(); err == nil && login.Uid == "0" {
		flags = append(flags, "--user="+login.Username) // or it refuses to run as root
	}
	return append(flags, n.server.recipe.flags...)
}

func (n *Node) install() error {
	return n.runToEnd(slices.Concat(n.server.recipe.install, n.flags()))
}

func (n *Node) runToEnd(argv []string) error {
	return runLogged(exec.Command(argv[0], argv[1:]...), n.log())
}

func (n *Node) command() []string {
	r, options := n.server.recipe, n.server.options
	argv := slices.Concat([]string{r.daemon, "--no-defaults"}, n.flags(), r.runFlags, []string{
		"--socket=" + n.Socket(), "--pid-file=" + filepath.Join(n.dir, "pid"),
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(n.port), "--max-connections=1000",
		"--innodb-buffer-pool-dump-at-shutdown=0", "--innodb-buffer-pool-load-at-startup=0",
	})
	if !options.Durable {
		argv = slices.Concat(argv, r.unsynced, []string{"--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0"})
	}
	return slices.Concat(argv, options.Flags)
}

// start runs the daemon. A founder starts a new Galera cluster.
func (n *Node) start(founder bool) error {
	if n.running() {
		return nil
	}
	argv := n.command()
	if n.server.clustered() {
		flags, err := n.clusterFlags(founder)
		if err != nil {
			return err
		}
		argv = append(argv, flags...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+":"+n.server.scratch.path) // Galera looks for its transfer script there
	daemon, err := spawn(cmd, n.log())
	if err != nil {
		return err
	}
	n.mu.Lock()
	n.daemon = daemon
	n.mu.Unlock()
	err = daemon.await(n.ready, n.log())
	if err != nil {
		n.Kill()
	}
	return err
}

func (n *Node) ready() error {
	if !n.server.clustered() {
		return n.exec("DO 1")
	}
	var name, state string
	err := visit(n.root(), func(ctx context.Context, pool *sql.DB) error {
		return pool.QueryRowContext(ctx, "SHOW STATUS LIKE 'wsrep_local_state_comment'").Scan(&name, &state)
	})
	if err == nil && state != "Synced" {
		return errors.New("the node is " + state)
	}
	return err
}

func (n *Node) root() config.DB {
	return config.DB{Driver: config.MySQL, Socket: n.Socket(), User: "root"}
}

func (n *Node) exec(statements string) error { return execOnce(n.root(), statements) }
