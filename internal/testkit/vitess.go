package testkit

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	schema "github.com/bose-workflow/bose/sql"
)

// A Cluster is a real Vitess: etcd, vtctld, vtgates, and for each shard a MySQL
// server with a vttablet before it. Everything listens on loopback only. Vitess has
// the settings that the manual asks for, so a transaction that spans shards is refused.
//
// Its programs are in the folder that BOSE_TEST_VITESS names, which make vitess fills.
type Cluster struct {
	// DB is the cluster's first keyspace, with BOSE's VSchema and no tables. Its Hosts are the vtgates.
	DB config.DB

	installed string   // the folder of the programs
	copies    *scratch // the programs, where a user other than root can run them
	etcd      *Daemon
	vtctld    *Daemon
	gates     []*Daemon

	mu        sync.Mutex // held while keyspaces or shards are added
	shards    []*Shard
	daemons   []*Daemon
	servers   []*Server
	keyspaces int
}

// A Shard is one range of keys.
type Shard struct {
	Name   string  // such as -80
	MySQL  *Server // holds a keyspace's rows in the database vt_KEYSPACE
	Tablet *Daemon // of the cluster's first keyspace
}

const (
	vitessCell = "test"
	vitessUser = "bose_vitess"
)

// PrivateCluster starts Vitess for this test alone, with so many shards and vtgates.
// The number of shards is a power of two. Unless BOSE_TEST_SERVER is vitess, the test is skipped.
func PrivateCluster(t testing.TB, shards, gates int) *Cluster {
	t.Helper()
	if ServerKind() != Vitess {
		t.Skip("make test-vitess runs this test")
	}
	c, err := startCluster(shards, gates)
	Check(t, err)
	t.Cleanup(c.close)
	Check(t, c.applyVSchema(c.DB.Database, schema.VSchema()))
	return c
}

// Gates lists the vtgates, in the order of DB.Hosts.
func (c *Cluster) Gates() []*Daemon { return c.gates }

// Shards lists the shards that serve, in the order of their keys.
func (c *Cluster) Shards() []*Shard {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shards
}

func startCluster(shards, gates int) (*Cluster, error) {
	c := &Cluster{installed: os.Getenv("BOSE_TEST_VITESS")}
	if _, err := os.Stat(filepath.Join(c.installed, "vtgate")); err != nil {
		return nil, fmt.Errorf("the program vtgate is %w in BOSE_TEST_VITESS (%q): run make test-vitess", errNotInstalled, c.installed)
	}
	c.DB = config.DB{Driver: config.MySQL, User: vitessUser, Password: rand.Text()}
	if err := c.setUp(shards, gates); err != nil {
		c.close()
		return nil, fmt.Errorf("cannot start Vitess for the test: %w", err)
	}
	return c, nil
}

func (c *Cluster) setUp(shards, gates int) (err error) {
	if err := c.copyPrograms(); err != nil {
		return err
	}
	if err := c.startTopology(); err != nil {
		return err
	}
	c.shards, err = c.startServers(shards)
	if err != nil {
		return err
	}
	c.DB.Database, err = c.addKeyspace()
	if err != nil {
		return err
	}
	for range gates {
		gate, err := c.startGate()
		if err != nil {
			return err
		}
		c.gates, c.DB.Hosts = append(c.gates, gate), append(c.DB.Hosts, gate.Addr())
	}
	return nil
}

func (c *Cluster) close() {
	for _, d := range slices.Backward(c.daemons) {
		d.Kill()
		d.scratch.remove()
	}
	for _, server := range c.servers {
		server.close()
	}
	if c.copies != nil {
		c.copies.remove()
	}
}

// The rights of vt_app are those that Vitess gives it.
const vitessUsers = `SET sql_log_bin = 0;
	CREATE USER vt_dba IDENTIFIED BY '%[1]s', vt_app IDENTIFIED BY '%[1]s';
	GRANT ALL ON *.* TO vt_dba WITH GRANT OPTION;
	GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, RELOAD, PROCESS, FILE, REFERENCES, INDEX, ALTER, SHOW DATABASES, CREATE TEMPORARY TABLES,
		LOCK TABLES, EXECUTE, REPLICATION CLIENT, CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, CREATE USER, EVENT, TRIGGER ON *.* TO vt_app`

// startServers divides the keys into so many shards, and starts MySQL for each.
func (c *Cluster) startServers(count int) ([]*Shard, error) {
	bound := func(i int) string {
		if i%count == 0 {
			return ""
		}
		return fmt.Sprintf("%02x", i*256/count)
	}
	shards, failures := make([]*Shard, count), make([]error, count)
	var starting sync.WaitGroup
	for i := range shards {
		shard := &Shard{Name: bound(i) + "-" + bound(i+1)}
		shards[i] = shard
		flags := []string{
			"--log-bin=binlog", "--sync-binlog=0", "--gtid-mode=ON", "--enforce-gtid-consistency", fmt.Sprint("--server-id=", len(c.servers)+i+1),
			"--innodb-lock-wait-timeout=20", "--innodb-log-writer-threads=OFF",
		}
		starting.Go(func() {
			shard.MySQL, failures[i] = startServer(ServerOptions{Kind: Vitess, Flags: flags})
			if failures[i] == nil {
				failures[i] = shard.MySQL.nodes[0].exec(fmt.Sprintf(vitessUsers, c.DB.Password))
			}
		})
	}
	starting.Wait()
	for _, shard := range shards {
		if shard.MySQL != nil {
			c.servers = append(c.servers, shard.MySQL)
		}
	}
	return shards, errors.Join(failures...)
}

// addKeyspace makes a keyspace with tablets of its own, on the servers that all keyspaces share.
func (c *Cluster) addKeyspace() (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keyspaces++
	keyspace := fmt.Sprint("bose_", c.keyspaces)
	if _, err := c.control("CreateKeyspace", keyspace); err != nil {
		return "", err
	}
	return keyspace, c.startTablets(keyspace, c.shards)
}

// applyVSchema replaces a keyspace's VSchema, and waits until each vtgate has it, and reaches each shard.
func (c *Cluster) applyVSchema(keyspace, vschema string) (err error) {
	var parsed struct{ Tables map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(vschema), &parsed); err != nil {
		return err
	}
	if _, err := c.control("ApplyVSchema", "--vschema", vschema, keyspace); err != nil {
		return err
	}
	Within(Patience, 50*time.Millisecond, func() bool {
		err = nil
		for _, gate := range c.gates {
			err = errors.Join(err, c.checkGate(gate, keyspace, slices.Sorted(maps.Keys(parsed.Tables))))
		}
		return err == nil
	})
	return err
}

func (c *Cluster) checkGate(gate *Daemon, keyspace string, tables []string) error {
	db := c.DB
	db.Hosts, db.Database = []string{gate.Addr()}, keyspace
	pool, err := connectMySQL(db)
	if err != nil {
		return err
	}
	defer pool.Close()
	rows, err := Rows(pool, "SHOW VSCHEMA TABLES")
	if err != nil {
		return err
	}
	if known := slices.Concat(rows...); !slices.Equal(known, tables) {
		return fmt.Errorf("vtgate has the tables %q in the VSchema of %s, want %q", known, keyspace, tables)
	}
	// vtgate shows a VSchema a moment before it plans with it.
	if _, err := Rows(pool, "SELECT shard FROM "+schema.Vindex+" WHERE id = 'a'"); err != nil {
		return err
	}
	for _, shard := range c.shards {
		if _, err := pool.Exec("USE `" + keyspace + ":" + shard.Name + "`; SHOW TABLES"); err != nil {
			return err
		}
	}
	return nil
}

// Split doubles the shards of DB with Reshard, as an operator would while it is in use.
func (c *Cluster) Split() error {
	finish, err := c.BeginSplit()
	if err != nil {
		return err
	}
	return finish(func() {})
}

// BeginSplit is the first half of Split: the new shards copy the rows, and follow their
// changes. finish waits for the copy, calls beforeSwitch, switches the traffic, and stops the old shards.
func (c *Cluster) BeginSplit() (finish func(beforeSwitch func()) error, err error) {
	old := c.Shards()
	c.mu.Lock()
	halves, err := c.startServers(2 * len(old))
	if err == nil {
		err = c.startTablets(c.DB.Database, halves)
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	finish = func(beforeSwitch func()) error {
		// Vitess would switch to shards whose copy has yet to begin.
		if !Within(3*Patience, time.Second, func() bool { return !slices.ContainsFunc(halves, (*Shard).awaitsCopy) }) {
			return errors.New("the new shards have not been filled")
		}
		beforeSwitch()
		if err := c.switchTraffic(); err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.shards = halves
		for _, shard := range old {
			shard.Tablet.Kill()
			shard.MySQL.Kill()
		}
		return nil
	}
	// A new tablet answers before it has made Vitess's own tables, without which this is refused.
	Within(Patience/3, 2*time.Second, func() bool {
		err = c.reshard("create", "--source-shards", shardNames(old), "--target-shards", shardNames(halves))
		return err == nil || !strings.Contains(err.Error(), "validateTargets")
	})
	return finish, err
}

// awaitsCopy says that a Reshard has yet to copy the old shard's rows to this one.
func (s *Shard) awaitsCopy() bool {
	server, err := connectMySQL(s.MySQL.nodes[0].root())
	if err != nil {
		return true
	}
	defer server.Close()
	copied, _ := Rows(server, "SELECT 1 FROM _vt.vreplication WHERE state = 'Running' AND pos <> '' AND NOT EXISTS (SELECT 1 FROM _vt.copy_state)")
	return len(copied) == 0
}

func (c *Cluster) switchTraffic() (err error) {
	// Vitess refuses to switch until the new shards have caught up.
	Within(3*Patience, 2*time.Second, func() bool {
		err = c.reshard("switchtraffic")
		return err == nil
	})
	if err != nil {
		return err
	}
	return c.reshard("complete")
}

func (c *Cluster) reshard(args ...string) error {
	return ErrorOf(c.control(append([]string{"Reshard", "--workflow", "split", "--target-keyspace", c.DB.Database}, args...)...))
}

func shardNames(shards []*Shard) string {
	var names []string
	for _, shard := range shards {
		names = append(names, shard.Name)
	}
	return strings.Join(names, ",")
}
