package testkit

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
)

// A Daemon is one program of a Cluster. It keeps its address when it is started again.
type Daemon struct {
	*service
	argv       []string
	secondPort int
}

// Addr is the host:port of the daemon's main service.
func (d *Daemon) Addr() string { return loopback(d.port) }

// Kill ends the daemon with SIGKILL, as a crash would.
func (d *Daemon) Kill() { d.daemon.end(syscall.SIGKILL) }

// Start brings back a daemon that was killed, and waits until it listens.
func (d *Daemon) Start(t testing.TB) {
	t.Helper()
	Check(t, d.start())
}

func (d *Daemon) start() error {
	return d.serve(d.argv, func() error {
		conn, err := net.Dial("tcp", d.Addr())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// copyPrograms is needed because Vitess refuses to run as root, and other users cannot enter root's home.
func (c *Cluster) copyPrograms() (err error) {
	c.copies, err = newScratch()
	if err != nil {
		return err
	}
	argv := []string{"--target-directory", c.copies.path}
	for _, name := range []string{"etcd", "vtctld", "vtgate", "vttablet"} {
		argv = append(argv, filepath.Join(c.installed, name))
	}
	output, err := exec.Command("cp", argv...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return os.Chmod(c.copies.path, 0o755)
}

// startDaemon runs a program with the flags for its main port and a second one, in a folder that holds files.
func (c *Cluster) startDaemon(program string, files map[string]string, flags func(port, second int) []string) (*Daemon, error) {
	s, err := newService()
	if err != nil {
		return nil, err
	}
	d := &Daemon{service: s}
	c.daemons = append(c.daemons, d)
	for name, text := range files {
		if err := d.write(name, text); err != nil {
			return nil, err
		}
	}
	return d, d.firstStart(func() (err error) {
		d.secondPort, err = freePort()
		if err != nil {
			return err
		}
		d.argv = append([]string{filepath.Join(c.copies.path, program)}, flags(d.port, d.secondPort)...)
		return d.start()
	})
}

// vitessFlags are those that vtctld, vttablet and vtgate share.
func (c *Cluster) vitessFlags(web int, more ...string) []string {
	return append([]string{
		"--topo-implementation=etcd2", "--topo-global-server-address=" + c.etcd.Addr(), "--topo-global-root=/vitess/global",
		"--bind-address=127.0.0.1", "--grpc-bind-address=127.0.0.1", "--port=" + strconv.Itoa(web),
		"--config-file-not-found-handling=ignore", "--log-format=text", "--log-level=warn", "--grpc-max-message-size=134217728",
	}, more...)
}

func (c *Cluster) startTopology() (err error) {
	c.etcd, err = c.startDaemon("etcd", nil, func(port, peerPort int) []string {
		client, peer := "http://"+loopback(port), "http://"+loopback(peerPort)
		return []string{
			"--data-dir=data", "--unsafe-no-fsync", "--log-level=warn", "--listen-client-urls=" + client, "--advertise-client-urls=" + client,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		}
	})
	if err != nil {
		return err
	}
	c.vtctld, err = c.startDaemon("vtctld", nil, func(port, web int) []string {
		return c.vitessFlags(web, "--grpc-port="+strconv.Itoa(port), "--service-map=grpc-vtctl,grpc-vtctld", "--cell="+vitessCell)
	})
	if err != nil {
		return err
	}
	return ErrorOf(c.control("AddCellInfo", "--root", "/vitess/"+vitessCell, "--server-address", c.etcd.Addr(), vitessCell))
}

// startTablets gives a keyspace a primary tablet on each shard's server.
func (c *Cluster) startTablets(keyspace string, shards []*Shard) error {
	passwords := map[string]string{"passwords.json": fmt.Sprintf(`{"vt_app": [%[1]q], "vt_dba": [%[1]q]}`, c.DB.Password)}
	for _, shard := range shards {
		alias := fmt.Sprintf("%s-%d", vitessCell, len(c.daemons))
		tablet, err := c.startDaemon("vttablet", passwords, func(port, web int) []string {
			return c.vitessFlags(web, "--grpc-port="+strconv.Itoa(port), "--service-map=grpc-queryservice,grpc-tabletmanager,grpc-updatestream",
				"--tablet-path="+alias, "--tablet-hostname=127.0.0.1", "--init-keyspace="+keyspace, "--init-shard="+shard.Name, "--init-tablet-type=replica",
				"--unmanaged", "--db-host=127.0.0.1", "--db-port="+strconv.Itoa(shard.MySQL.nodes[0].port), "--db-credentials-file=passwords.json",
				"--db-allprivs-user=vt_dba", "--db-filtered-user=vt_dba", "--db-repl-user=vt_dba", "--db-appdebug-user=vt_dba",
				"--queryserver-config-max-result-size=10000000", "--queryserver-config-transaction-cap=100",
				"--health-check-interval=5s", "--vreplication-retry-delay=1s")
		})
		if err != nil {
			return err
		}
		if _, err := c.control("TabletExternallyReparented", alias); err != nil {
			return withLog(err, tablet.log())
		}
		if shard.Tablet == nil {
			shard.Tablet = tablet
		}
	}
	return nil
}

func (c *Cluster) startGate() (*Daemon, error) {
	users := map[string]string{"users.json": fmt.Sprintf(`{%[1]q: [{"Password": %[2]q, "UserData": %[1]q}]}`, c.DB.User, c.DB.Password)}
	return c.startDaemon("vtgate", users, func(port, web int) []string {
		return c.vitessFlags(web, "--mysql-server-bind-address=127.0.0.1", "--mysql-server-port="+strconv.Itoa(port),
			"--mysql-auth-server-impl=static", "--mysql-auth-server-static-file=users.json", "--vschema-ddl-authorized-users="+c.DB.User,
			"--cell="+vitessCell, "--cells-to-watch="+vitessCell, "--tablet-types-to-wait=PRIMARY", "--tablet-refresh-interval=2s",
			"--transaction-mode=SINGLE")
	})
}

// Control runs a command of vtctldclient, and gives what it prints.
func (c *Cluster) Control(t testing.TB, args ...string) string {
	t.Helper()
	output, err := c.control(args...)
	Check(t, err)
	return output
}

func (c *Cluster) control(args ...string) (string, error) {
	flags := []string{"--server", c.vtctld.Addr(), "--action-timeout", Patience.String()}
	output, err := exec.Command(filepath.Join(c.installed, "vtctldclient"), slices.Concat(flags, args)...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return "", fmt.Errorf("vtctldclient %q: %w\n%s%s", args, err, output, exit.Stderr)
	}
	return string(output), err
}
