package testkit

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// A Proxy stands between clients and one database server, and cuts connections at
// their COMMIT, with the statements that are sent along. It reads the protocol, so clients must not use TLS.
type Proxy struct {
	listener net.Listener
	server   string
	read     func(io.Reader) (packet []byte, commits bool, err error)

	mu      sync.Mutex
	links   map[*link]bool
	planned []*Cut
	trips   atomic.Int64
}

// A Moment says where a cut falls. The client sees the same in each case: it
// sends COMMIT, and the connection closes.
type Moment int

const (
	// BeforeCommit loses the COMMIT itself, so the server rolls back.
	BeforeCommit Moment = iota
	// AfterCommit loses the server's reply.
	AfterCommit
	// LateCommit keeps the COMMIT, and the server's connection, until Cut.Deliver.
	LateCommit
)

// A Cut is one planned loss of a connection.
type Cut struct {
	// Made is closed when the client has been cut off.
	Made <-chan struct{}

	moment                    Moment
	made, released, delivered chan struct{}
}

// Deliver passes on the COMMIT that a LateCommit has kept, and waits until the
// server has dealt with it. Call it once, after Made.
func (c *Cut) Deliver() {
	close(c.released)
	<-c.delivered
}

type link struct{ client, server net.Conn }

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

// NewProxy forwards a port on loopback to a server of that driver until the test ends.
func NewProxy(t testing.TB, driver, server string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(0))
	Check(t, err)
	p := &Proxy{listener: listener, server: server, read: readMySQL, links: map[*link]bool{}}
	if driver == config.Postgres {
		p.read = readPostgres
	}
	t.Cleanup(func() {
		p.Refuse()
		p.CutAll()
	})
	go acceptAll(listener, p.serve)
	return p
}

// acceptAll serves each connection in a goroutine of its own, until the listener is closed.
func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(conn)
	}
}

// Addr is the proxy's host:port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// RoundTrips counts the requests that clients have made since it was last called.
func (p *Proxy) RoundTrips() int { return int(p.trips.Swap(0)) }

// Refuse takes no more connections. Those that are open stay so.
func (p *Proxy) Refuse() { p.listener.Close() }

// CutAtCommit cuts the next connection that commits. Several cuts are made in order.
func (p *Proxy) CutAtCommit(moment Moment) *Cut {
	c := &Cut{moment: moment, made: make(chan struct{}), released: make(chan struct{}), delivered: make(chan struct{})}
	c.Made = c.made
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planned = append(p.planned, c)
	return c
}

// Spare calls off the cuts that have not begun, and counts them. They are the last that were planned.
func (p *Proxy) Spare() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := len(p.planned)
	p.planned = nil
	return n
}

// CutAll closes every connection, whatever it is doing, and counts them.
func (p *Proxy) CutAll() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.close()
	}
	return len(p.links)
}

func (p *Proxy) nextCut() (c *Cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.planned) > 0 {
		c, p.planned = p.planned[0], p.planned[1:]
	}
	return c
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client, server}
	p.mu.Lock()
	p.links[l] = true
	p.mu.Unlock()
	defer func() {
		l.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	}()

	muted, answered := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		relayReplies(l, muted)
	}()
	for {
		packet, commits, err := p.read(client)
		if err != nil {
			return
		}
		p.trips.Add(1)
		if commits {
			if cut := p.nextCut(); cut != nil {
				close(muted)
				cut.make(l, packet, answered)
				return
			}
		}
		if _, err := server.Write(packet); err != nil {
			return
		}
	}
}

// relayReplies returns when the server has closed, or has said anything once muted.
func relayReplies(l *link, muted <-chan struct{}) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := l.server.Read(buffer)
		select {
		case <-muted:
			return
		default:
		}
		if err != nil {
			return
		}
		if _, err := l.client.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (c *Cut) make(l *link, commit []byte, answered <-chan struct{}) {
	deliver := func() {
		_, _ = l.server.Write(commit) // a server that has gone has also ended the relay
		<-answered
	}
	if c.moment == AfterCommit {
		deliver()
	}
	l.client.Close()
	close(c.made)
	if c.moment == LateCommit {
		select {
		case <-c.released:
			deliver()
		case <-answered:
		}
	}
	close(c.delivered)
}

// readMySQL reads three bytes of length, the packet's number, and its body. The command 3 is COM_QUERY.
func readMySQL(from io.Reader) ([]byte, bool, error) {
	packet, err := readPacket(from, 4, func(header []byte) uint32 { return 4 + binary.LittleEndian.Uint32(header)&0xffffff })
	return packet, err == nil && (string(packet[3:]) == "\x00\x03COMMIT" || bytes.HasSuffix(packet, []byte("; COMMIT"))), err
}

// readPostgres reads one message, or all those of a batch up to its Sync. A message is a letter, four bytes of length that
// count themselves, and the body. Those that open a connection have no letter, and are short enough to start with a 0.
func readPostgres(from io.Reader) (packet []byte, commits bool, err error) {
	for {
		message, err := readPacket(from, 5, func(header []byte) uint32 {
			if header[0] == 0 {
				return binary.BigEndian.Uint32(header)
			}
			return 1 + binary.BigEndian.Uint32(header[1:])
		})
		if err != nil {
			return nil, false, err
		}
		letter, body := message[0], string(message[5:])
		packet = append(packet, message...)
		commits = commits || letter == 'Q' && body == "COMMIT\x00" || letter == 'P' && strings.HasPrefix(body, "\x00COMMIT\x00")
		if !strings.ContainsRune("PBDE", rune(letter)) {
			return packet, commits, nil
		}
	}
}

func readPacket(from io.Reader, headerSize int, size func(header []byte) uint32) ([]byte, error) {
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	packet := make([]byte, size(header))
	_, err := io.ReadFull(from, packet[copy(packet, header):])
	return packet, err
}
