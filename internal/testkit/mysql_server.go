package testkit

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// ServerOptions shapes a PrivateServer.
type ServerOptions struct {
	Kind    string   // "" is what ServerKind gives
	Durable bool     // sync every commit, as production does; for benchmarks
	Flags   []string // for the daemon, such as --wait-timeout=2
}

// A Server is one MySQL server, or the three nodes of a Galera cluster.
// Its methods act on every node.
type Server struct {
	recipe    recipe
	options   ServerOptions
	scratch   *scratch
	nodes     []*Node
	password  string
	databases atomic.Int64
}

const testUser = "bose"

func startServer(options ServerOptions) (*Server, error) {
	r, err := recipeFor(cmp.Or(options.Kind, ServerKind()))
	if err != nil {
		return nil, err
	}
	// Another program may take a port between its choice and the server's start.
	for try := 1; ; try++ {
		s := &Server{recipe: r, options: options, password: rand.Text()}
		if s.scratch, err = newScratch(); err != nil {
			return nil, err
		}
		if err = s.setUp(); err == nil {
			return s, nil
		}
		s.close()
		if try == 3 || !portTaken(err) {
			return nil, fmt.Errorf("cannot start a database server for the test: %w", err)
		}
	}
}

func (s *Server) setUp() error {
	for i := range s.recipe.nodes {
		n := &Node{server: s, dir: filepath.Join(s.scratch.path, strconv.Itoa(i))}
		err := os.Mkdir(n.dir, 0o700)
		for _, port := range []*int{&n.port, &n.groupPort, &n.istPort, &n.sstPort} {
			if err == nil {
				*port, err = freePort()
			}
		}
		if err != nil {
			return err
		}
		s.nodes = append(s.nodes, n)
	}
	first := s.nodes[0]
	if err := first.install(); err != nil {
		return err
	}
	if err := first.start(true); err != nil {
		return err
	}
	// The user has the rights that an administrator would give, so read_only
	// holds for it. Root is left with the socket, which only we can reach.
	err := first.exec(fmt.Sprintf(`DROP USER IF EXISTS root@'127.0.0.1', root@'::1';
		CREATE USER %[1]s IDENTIFIED BY '%[2]s'; GRANT ALL ON `+"`bose%%`"+`.* TO %[1]s`, testUser, s.password))
	if err != nil || !s.clustered() {
		return err
	}
	return s.foundCluster()
}

func (s *Server) close() {
	s.Kill()
	s.scratch.remove()
}

// Nodes lists the server's processes, in the order of a database's Hosts.
func (s *Server) Nodes() []*Node { return s.nodes }

// Database makes an empty database, reached over loopback with a password. Its
// user has every right on the databases whose names start with "bose", and no
// other. It lasts as long as the server.
func (s *Server) Database(t testing.TB) config.DB {
	t.Helper()
	db := config.DB{
		Driver:   config.MySQL,
		Database: fmt.Sprintf("bose_%d", s.databases.Add(1)),
		User:     testUser,
		Password: s.password,
	}
	for _, n := range s.nodes {
		db.Hosts = append(db.Hosts, n.Addr())
	}
	// Saying it to each node is the plainest way to know that each has it.
	s.Exec(t, "CREATE DATABASE IF NOT EXISTS "+db.Database)
	return db
}

// Exec runs statements as root on each running node, as SET GLOBAL needs.
func (s *Server) Exec(t testing.TB, statements string) {
	t.Helper()
	for _, n := range s.nodes {
		if n.running() {
			Check(t, n.exec(statements))
		}
	}
}

// Kill ends the server with SIGKILL, as a crash would.
func (s *Server) Kill() {
	for _, n := range s.nodes {
		if n.running() {
			_ = n.child().process.Signal(syscall.SIGKILL) // all at once; Kill waits below
		}
	}
	for _, n := range s.nodes {
		n.Kill()
	}
}

// Stop shuts the server down in good order.
func (s *Server) Stop() {
	for _, n := range slices.Backward(s.nodes) {
		n.Stop()
	}
}

// Start brings back what was killed or stopped, with the same address and
// data, and waits until it serves. Values from SET GLOBAL are gone. Flags are added to its own.
func (s *Server) Start(t testing.TB, flags ...string) {
	t.Helper()
	s.options.Flags = slices.Concat(s.options.Flags, flags)
	Check(t, s.startAll())
}

func (s *Server) startAll() error {
	if s.clustered() && !slices.ContainsFunc(s.nodes, (*Node).running) {
		founder, err := s.mostAdvanced()
		if err != nil {
			return err
		}
		if err := founder.start(true); err != nil {
			return err
		}
	}
	// One at a time: a node's arrival can break off another's state transfer, which ends that node.
	for _, n := range s.nodes {
		if err := n.start(false); err != nil {
			return err
		}
	}
	return nil
}
