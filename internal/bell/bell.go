// Package bell lets the programs on one host tell each other that a store has
// changed, so that a wake-up takes a moment and not a polling interval.
//
// A ring is a hint with no content, and may be lost: the store is the truth, and
// everyone polls it too. Bells are datagram sockets in Linux's abstract
// namespace; elsewhere they stay silent.
package bell

import (
	"crypto/rand"
	"fmt"
	"net"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	// places is how many dispatchers on a host can be rung. Any more only poll.
	places = 4
	// followFor is how long a dispatcher remembers a follower that does not renew.
	followFor = 2 * time.Second
	// maxFollowers bounds the work of one announcement.
	maxFollowers = 256
)

// What a datagram says.
const (
	work     = 'w' // to a dispatcher: something is queued
	follow   = 'f' // to a dispatcher: tell me of your commits
	progress = 'p' // to a follower: something has ended, or jobs have come
	// followJobs goes to a dispatcher: tell me of the jobs that you commit.
	followJobs = 'j'
)

// A Bell is one program's end. A nil Bell is silent.
type Bell struct {
	conn   *net.UnixConn
	raw    syscall.RawConn
	places []string
	heard  chan struct{}

	mu        sync.Mutex
	followers map[follower]time.Time
}

// A follower is a bell's name, and its wish: follow or followJobs.
type follower struct {
	name string
	wish byte
}

// Poke is a ring within one program. It makes a channel with room for one ready, if it is not ready already.
func Poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Client opens a bell that rings the dispatchers of a store, and can follow them.
func Client(storeID string) *Bell { return open(storeID, "@bose-client-"+rand.Text()) }

// Dispatcher opens a bell that clients of a store can ring.
func Dispatcher(storeID string) *Bell {
	for _, place := range placesOf(storeID) {
		if b := open(storeID, place); b != nil {
			return b
		}
	}
	return nil
}

func placesOf(storeID string) []string {
	names := make([]string, places)
	for i := range names {
		names[i] = fmt.Sprintf("@bose-%s-%d", storeID, i)
	}
	return names
}

func open(storeID, name string) *Bell {
	if runtime.GOOS != "linux" {
		return nil
	}
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: name, Net: "unixgram"})
	if err != nil {
		return nil
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		_ = conn.Close()
		return nil
	}
	b := &Bell{conn: conn, raw: raw, places: placesOf(storeID), heard: make(chan struct{}, 1), followers: map[follower]time.Time{}}
	go b.listen()
	return b
}

func (b *Bell) listen() {
	var message [1]byte
	for {
		n, from, err := b.conn.ReadFromUnix(message[:])
		if err != nil {
			return
		}
		if n == 1 && (message[0] == follow || message[0] == followJobs) && from != nil {
			b.addFollower(follower{from.Name, message[0]})
			continue
		}
		Poke(b.heard)
	}
}

func (b *Bell) addFollower(f follower) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, known := b.followers[f]
	if !known && len(b.followers) >= maxFollowers {
		return
	}
	b.followers[f] = time.Now()
	if !known { // it may have missed an announcement while its wish was on the way
		b.send(f.name, progress)
	}
}

// send never blocks: a stopped program must not hold up those that ring it. It
// says whether anybody is there.
func (b *Bell) send(to string, what byte) bool {
	var err error
	_ = b.raw.Write(func(fd uintptr) bool {
		err = syscall.Sendto(int(fd), []byte{what}, 0, &syscall.SockaddrUnix{Name: to})
		return true
	})
	return err != syscall.ECONNREFUSED
}

func (b *Bell) sendToDispatchers(what byte) {
	if b == nil {
		return
	}
	for _, place := range b.places {
		b.send(place, what)
	}
}

// Ring tells the dispatchers that something is queued.
func (b *Bell) Ring() { b.sendToDispatchers(work) }

// Follow asks the dispatchers for their announcements of the next two seconds.
func (b *Bell) Follow() { b.sendToDispatchers(follow) }

// Announce tells the followers that a process or a request has ended or failed.
func (b *Bell) Announce() { b.announce(follow) }

// FollowJobs is Follow for AnnounceJobs.
func (b *Bell) FollowJobs() { b.sendToDispatchers(followJobs) }

// AnnounceJobs tells those who follow jobs that some have been committed.
func (b *Bell) AnnounceJobs() { b.announce(followJobs) }

func (b *Bell) announce(wish byte) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for f, since := range b.followers {
		if time.Since(since) > followFor || f.wish == wish && !b.send(f.name, progress) {
			delete(b.followers, f)
		}
	}
}

// Heard is ready after a ring or an announcement. Several count as one.
func (b *Bell) Heard() <-chan struct{} {
	if b == nil {
		return nil
	}
	return b.heard
}

// Close gives up the bell's socket.
func (b *Bell) Close() {
	if b != nil {
		_ = b.conn.Close()
	}
}
