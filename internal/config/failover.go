package config

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	dialTimeout  = 10 * time.Second
	probeTimeout = 3 * time.Second
)

// A failover picks one of several hosts for each new connection.
type failover struct {
	hosts   []string
	current atomic.Int64
}

// choose gives the index of the host that served the last connection or, if that no longer takes writes, of the next that does.
// Failing that it takes one that at least answers, so that reads go on and the server itself refuses the writes.
func (f *failover) choose(ctx context.Context, probe func(ctx context.Context, host int) (writable bool, err error)) (int, error) {
	var answering []int
	var failures []error
	first := int(f.current.Load())
	for step := range f.hosts {
		i := (first + step) % len(f.hosts)
		limited, cancel := context.WithTimeout(ctx, probeTimeout)
		writable, err := probe(limited, i)
		cancel()
		switch {
		case writable:
			f.current.Store(int64(i))
			return i, nil
		case err == nil:
			answering = append(answering, i)
			continue
		}
		failures = append(failures, fmt.Errorf("%s: %w", f.hosts[i], err))
		if ctx.Err() != nil {
			// The next host is noted at once, so that a caller whose deadline ends here does not try the silent one again.
			f.current.CompareAndSwap(int64(first), int64((i+1)%len(f.hosts)))
			return 0, errors.Join(failures...)
		}
	}
	if answering == nil {
		return 0, errors.Join(failures...)
	}
	return answering[0], nil
}
