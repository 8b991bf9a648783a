package testkit

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	schema "github.com/bose-workflow/bose/sql"
)

// A Lender lends the keyspaces of one cluster of two shards, to the tests of any number of binaries.
// A keyspace needs tablets of its own, which take seconds to start, so each is emptied and lent again.
//
// A test connects to the lender's socket, writes a design as JSON, and reads one line: the URL of a keyspace, or an error.
// The keyspace is the test's until the connection closes.
type Lender struct {
	cluster  *Cluster
	folder   *scratch
	listener net.Listener

	mu       sync.Mutex
	returned *sync.Cond
	free     []*keyspace
	emptying int
}

// StartLender starts a cluster, and lends its keyspaces until Close.
func StartLender() (*Lender, error) {
	cluster, err := startCluster(2, 1)
	if err != nil {
		return nil, err
	}
	l := &Lender{cluster: cluster, free: []*keyspace{{cluster: cluster, name: cluster.DB.Database}}}
	l.returned = sync.NewCond(&l.mu)
	l.folder, err = newScratch()
	if err == nil {
		l.listener, err = net.Listen("unix", l.Socket())
	}
	if err != nil {
		cluster.close()
		return nil, err
	}
	go acceptAll(l.listener, l.lend)
	return l, nil
}

// Socket is the value of BOSE_TEST_LENDER with which tests use this lender.
func (l *Lender) Socket() string { return filepath.Join(l.folder.path, "sock") }

// Close stops the cluster.
func (l *Lender) Close() {
	l.listener.Close()
	l.cluster.mu.Lock() // for good, so that no tablet starts afterwards
	l.cluster.close()
	l.folder.remove()
}

func (l *Lender) lend(borrower net.Conn) {
	defer borrower.Close()
	var wanted design
	if json.NewDecoder(borrower).Decode(&wanted) != nil {
		return
	}
	k, err := l.take(wanted)
	if err == nil {
		err = k.fit(wanted)
	}
	if err != nil {
		fmt.Fprintln(borrower, strings.ReplaceAll(err.Error(), "\n", " "))
		return
	}
	db := l.cluster.DB
	db.Database = k.name
	fmt.Fprintln(borrower, db.URL())
	_, _ = io.Copy(io.Discard, borrower) // however it ends, the test has

	l.mu.Lock()
	l.emptying++
	l.mu.Unlock()
	if k.empty() != nil {
		k.design = design{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.emptying--
	l.free = append(l.free, k)
	l.returned.Broadcast()
}

// take prefers a keyspace that has the design. It adds one only if none is free, and none is about to be.
func (l *Lender) take(wanted design) (*keyspace, error) {
	fits := func(k *keyspace) bool { return k.design == wanted }
	l.mu.Lock()
	for !slices.ContainsFunc(l.free, fits) && l.emptying > 0 {
		l.returned.Wait()
	}
	if len(l.free) > 0 {
		defer l.mu.Unlock()
		i := max(0, slices.IndexFunc(l.free, fits))
		k := l.free[i]
		l.free = slices.Delete(l.free, i, i+1)
		return k, nil
	}
	l.mu.Unlock()
	name, err := l.cluster.addKeyspace()
	return &keyspace{cluster: l.cluster, name: name}, err
}

var lenderSocket = sync.OnceValues(func() (string, error) {
	if socket := os.Getenv("BOSE_TEST_LENDER"); socket != "" {
		return socket, nil
	}
	lender, err := StartLender()
	if err != nil {
		return "", err
	}
	return lender.Socket(), nil
})

// borrowKeyspace gives a keyspace as bose init leaves it, until the test ends. Then it checks that each row is on its own shard.
func borrowKeyspace(t testing.TB) config.DB {
	t.Helper()
	socket, err := lenderSocket()
	Check(t, err)
	conn, err := net.Dial("unix", socket)
	Check(t, err)
	t.Cleanup(func() { conn.Close() })
	migrations := schema.Migrations("vitess")
	Check(t, json.NewEncoder(conn).Encode(design{schema.VSchema(), strings.Join(slices.Concat(migrations...), ";\n")}))
	line, err := bufio.NewReader(conn).ReadString('\n')
	Check(t, err)
	if !strings.HasPrefix(line, "mysql://") {
		Check(t, errors.New(line))
	}
	db, err := config.ParseURL(strings.TrimSpace(line))
	Check(t, err)
	Check(t, ErrorOf(Connect(t, db).Exec(fmt.Sprintf("INSERT INTO bose_meta (%s, name, value) VALUES ('', 'schema', '%d'), ('', 'snapshots', ''), ('', 'store_id', '%s')",
		schema.AddedColumn, len(migrations), rand.Text()))))
	direct := db
	direct.Hosts = slices.Clone(db.Hosts) // the test may put a proxy there
	t.Cleanup(func() { CheckHomes(t, direct) })
	return db
}
