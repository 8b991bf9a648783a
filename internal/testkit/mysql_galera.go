package testkit

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

//go:embed wsrep_sst_bose
var transferScript []byte

func (s *Server) clustered() bool { return s.recipe.provider != "" }

// foundCluster gives every node a copy of the first one's data, and then starts
// them all. With copies, and a cache that holds a whole test's writes, nodes
// only ever need incremental transfers.
func (s *Server) foundCluster() error {
	first := s.nodes[0]
	first.Stop()
	if err := os.WriteFile(filepath.Join(s.scratch.path, "wsrep_sst_bose"), transferScript, 0o700); err != nil {
		return err
	}
	for _, n := range s.nodes[1:] {
		if err := os.CopyFS(n.data(), os.DirFS(first.data())); err != nil {
			return err
		}
	}
	return s.startAll()
}

func (n *Node) clusterFlags(founder bool) ([]string, error) {
	var group []string
	for _, peer := range n.server.nodes {
		group = append(group, loopback(peer.groupPort))
	}
	flags := []string{
		"--wsrep-cluster-name=" + filepath.Base(n.server.scratch.path),
		"--wsrep-cluster-address=gcomm://" + strings.Join(group, ","),
		"--wsrep-node-name=" + filepath.Base(n.dir),
		"--wsrep-node-address=" + loopback(n.groupPort),
		"--wsrep-sst-method=bose",
		"--wsrep-sst-receive-address=" + loopback(n.sstPort),
		"--wsrep-provider-options=" + strings.Join([]string{
			"gmcast.listen_addr=tcp://" + loopback(n.groupPort),
			"ist.recv_addr=" + loopback(n.istPort),
			"ist.recv_bind=" + loopback(n.istPort),
			"gcache.name=" + filepath.Join(n.dir, "gcache"),
			"gcache.size=512M",
			"pc.recovery=false",
		}, ";"),
	}
	if founder {
		flags = append(flags, "--wsrep-new-cluster")
	}
	state, err := os.ReadFile(n.stateFile())
	if errors.Is(err, os.ErrNotExist) {
		return flags, nil
	}
	if err != nil {
		return nil, err
	}
	history, last, err := n.position(state)
	if err != nil {
		return nil, err
	}
	if founder {
		state = bytes.ReplaceAll(state, []byte("safe_to_bootstrap: 0"), []byte("safe_to_bootstrap: 1"))
		err = os.WriteFile(n.stateFile(), state, 0o600)
	}
	return append(flags, fmt.Sprintf("--wsrep-start-position=%s:%d", history, last)), err
}

func (n *Node) stateFile() string { return filepath.Join(n.data(), "grastate.dat") }

var (
	savedPosition     = regexp.MustCompile(`uuid:\s+(\S+)\s+seqno:\s+(\d+)`)
	recoveredPosition = regexp.MustCompile(`Recovered position: ([0-9a-f-]+):(-?\d+)`)
)

// position is the last write that a resting node holds. After a crash the
// state file does not tell, and InnoDB's recovery has to.
func (n *Node) position(state []byte) (history string, last int, err error) {
	match := savedPosition.FindSubmatch(state)
	if match == nil {
		if err := n.runToEnd(append(n.command(), "--wsrep-recover", "--wsrep-cluster-address=gcomm://")); err != nil {
			return "", 0, err
		}
		log, err := os.ReadFile(n.log())
		if err != nil {
			return "", 0, err
		}
		all := recoveredPosition.FindAllSubmatch(log, -1)
		if all == nil {
			return "", 0, withLog(errors.New("the node recovered no position"), n.log())
		}
		match = all[len(all)-1]
	}
	last, err = strconv.Atoi(string(match[2]))
	return string(match[1]), last, err
}

// mostAdvanced is the node from which a cluster that is all down must start.
func (s *Server) mostAdvanced() (*Node, error) {
	best, bestLast := s.nodes[0], -1
	for _, n := range s.nodes {
		state, err := os.ReadFile(n.stateFile())
		if err != nil {
			return nil, err
		}
		_, last, err := n.position(state)
		if err != nil {
			return nil, err
		}
		if last > bestLast {
			best, bestLast = n, last
		}
	}
	return best, nil
}
