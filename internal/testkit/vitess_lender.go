package testkit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	schema "github.com/bose-workflow/bose/sql"
)

// A Lender lends the keyspaces of one cluster of two shards, to the tests of any number of binaries.
// A keyspace needs tablets of its own, which take seconds to start, so each is wiped and lent again.
//
// A test connects to the lender's socket, writes a VSchema, and reads one line: the URL of a keyspace, or an error.
// The keyspace is the test's until the connection closes.
type Lender struct {
	cluster  *Cluster
	folder   *scratch
	listener net.Listener

	mu       sync.Mutex
	returned *sync.Cond
	free     []string
	wiping   int
}

// StartLender starts a cluster, and lends its keyspaces until Close.
func StartLender() (*Lender, error) {
	cluster, err := startCluster(2, 1)
	if err != nil {
		return nil, err
	}
	l := &Lender{cluster: cluster, free: []string{cluster.DB.Database}}
	l.returned = sync.NewCond(&l.mu)
	l.folder, err = newScratch()
	if err == nil {
		l.listener, err = net.Listen("unix", l.Socket())
	}
	if err != nil {
		cluster.close()
		return nil, err
	}
	go func() {
		for {
			borrower, err := l.listener.Accept()
			if err != nil {
				return
			}
			go l.lend(borrower)
		}
	}()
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
	var vschema json.RawMessage
	if json.NewDecoder(borrower).Decode(&vschema) != nil {
		return
	}
	keyspace, err := l.take()
	if err == nil {
		err = l.cluster.applyVSchema(keyspace, string(vschema))
	}
	if err != nil {
		fmt.Fprintln(borrower, strings.ReplaceAll(err.Error(), "\n", " "))
		return
	}
	db := l.cluster.DB
	db.Database = keyspace
	fmt.Fprintln(borrower, db.URL())
	_, _ = io.Copy(io.Discard, borrower) // however it ends, the test has

	l.mu.Lock()
	l.wiping++
	l.mu.Unlock()
	err = l.cluster.wipe(keyspace)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wiping--
	l.returned.Broadcast()
	if err != nil {
		fmt.Fprintf(os.Stderr, "the keyspace %s cannot be lent again: %v\n", keyspace, err)
		return
	}
	l.free = append(l.free, keyspace)
}

// take adds a keyspace only if none is free, and none is about to be.
func (l *Lender) take() (string, error) {
	l.mu.Lock()
	for len(l.free) == 0 && l.wiping > 0 {
		l.returned.Wait()
	}
	if len(l.free) > 0 {
		defer l.mu.Unlock()
		keyspace := l.free[0]
		l.free = l.free[1:]
		return keyspace, nil
	}
	l.mu.Unlock()
	return l.cluster.addKeyspace()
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

// borrowKeyspace gives an empty keyspace until the test ends.
func borrowKeyspace(t testing.TB) config.DB {
	t.Helper()
	socket, err := lenderSocket()
	Check(t, err)
	conn, err := net.Dial("unix", socket)
	Check(t, err)
	t.Cleanup(func() { conn.Close() })
	Check(t, ErrorOf(io.WriteString(conn, schema.VSchema())))
	line, err := bufio.NewReader(conn).ReadString('\n')
	Check(t, err)
	if !strings.HasPrefix(line, "mysql://") {
		Check(t, errors.New(line))
	}
	db, err := config.ParseURL(strings.TrimSpace(line))
	Check(t, err)
	return db
}
