package testkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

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
func (n *Node) Kill() { n.end(syscall.SIGKILL) }

// Stop shuts the node down in good order.
func (n *Node) Stop() { n.end(syscall.SIGTERM) }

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

func (n *Node) end(signal os.Signal) {
	if daemon := n.child(); daemon != nil {
		daemon.end(signal)
	}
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
	program, err := spawn(argv, n.log())
	if err != nil {
		return err
	}
	<-program.ended
	if program.err != nil {
		return n.failure(fmt.Errorf("%s: %w", argv[0], program.err))
	}
	return nil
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
	// Galera looks for its transfer script on the PATH.
	daemon, err := spawn(argv, n.log(), "PATH="+os.Getenv("PATH")+":"+n.server.scratch.path)
	if err != nil {
		return err
	}
	n.mu.Lock()
	n.daemon = daemon
	n.mu.Unlock()
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		err := n.ready()
		switch {
		case err == nil:
			return nil
		case !daemon.running():
			return n.failure(fmt.Errorf("the server ended as it started: %v", daemon.err))
		case time.Now().After(deadline):
			n.Kill()
			return n.failure(fmt.Errorf("the server is not ready after %v: %w", Patience, err))
		}
	}
}

func (n *Node) ready() error {
	if !n.server.clustered() {
		return n.exec("DO 1")
	}
	db, err := connectMySQL(n.root())
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var name, state string
	if err := db.QueryRowContext(ctx, "SHOW STATUS LIKE 'wsrep_local_state_comment'").Scan(&name, &state); err != nil {
		return err
	}
	if state != "Synced" {
		return errors.New("the node is " + state)
	}
	return nil
}

func (n *Node) root() config.DB {
	return config.DB{Driver: config.MySQL, Socket: n.Socket(), User: "root"}
}

func (n *Node) exec(statements string) error {
	db, err := connectMySQL(n.root())
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	_, err = db.ExecContext(ctx, statements)
	return err
}

// failure adds the end of the node's log to err.
func (n *Node) failure(err error) error {
	log, _ := os.ReadFile(n.log())
	lines := strings.Split(string(log), "\n")
	return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-40):], "\n"))
}
