package store

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/bose-workflow/bose/internal/store/dialect"
)

// A serverWrite is one transaction on a server, over all its tries.
type serverWrite struct {
	*Store
	writer  *writer
	how     Sharing
	work    func(*Tx)
	last    *Tx
	inDoubt bool // nobody knows yet whether the last has landed
}

func (x *serverWrite) run(ctx context.Context, how Sharing, work func(*Tx)) (committed *Tx, err error) {
	x.how, x.work = how, work
	x.writer, err = x.takeWriter(ctx)
	if err != nil {
		return nil, err
	}
	defer x.writers.give(x.writer)
	err = x.Retry(ctx, func() error {
		err := x.try(ctx)
		return doubtful(x.inDoubt, err)
	})
	switch {
	case err == nil:
		x.last.offer.end(true)
	case x.inDoubt && errors.Is(err, ErrMoved):
		err = x.settleMoved(ctx)
	case x.inDoubt:
		x.last.offer.settle(x.writer)
	}
	return x.last, err
}

func (x *serverWrite) try(ctx context.Context) error {
	pool := x.pools.Write
	if x.how.Script {
		pool = x.pools.Script
	}
	q, err := x.connection(ctx, pool)
	if err != nil {
		return err
	}
	defer q.release()
	if x.inDoubt {
		if landed, err := x.settle(q); landed || err != nil {
			return err
		}
	}
	t := &Tx{Query: q}
	x.last = t
	if !x.how.Script {
		t.pipeline.join = x.pools.Joiner()
	}
	t.Exec(x.pools.Begin)
	x.writer.sign(t)
	if t.Err == nil {
		t.do(x.work, &x.how)
	}
	// The server must have the receipt before COMMIT is on its way, or a late commit could pass unseen.
	if !t.pipeline.sent || len(t.pipeline.readers) > 0 {
		t.send()
	}
	x.writer.stuck = t.Err != nil && !t.rollback()
	if t.Err != nil {
		t.offer.end(false)
		return t.Err
	}
	t.run("COMMIT", nil)
	if t.Err == nil {
		return nil
	}
	// Even a deadlock is checked: it may come from a Galera node that is dropping out of its cluster.
	x.inDoubt = x.Classify(t.Err) != dialect.Rejected
	switch undone := t.rollback(); {
	case !x.inDoubt:
		t.offer.end(false)
	case undone:
		if landed, _ := x.settle(q); landed { // if this fails too, the next try asks again
			return nil
		}
	}
	return t.Err
}

// settle finds out whether the last try has landed.
func (x *serverWrite) settle(on *Query) (landed bool, err error) {
	t := &Tx{Query: &Query{Store: on.Store, ctx: on.ctx, Conn: on.Conn}}
	landed = x.writer.settle(t)
	x.inDoubt = t.Err != nil
	if !landed && !x.inDoubt {
		x.last.offer.end(false)
	}
	return landed, t.Err
}

// takeWriter gives a free writer, or a new one. On Vitess its name places its row on the shard that it writes to.
func (x *serverWrite) takeWriter(ctx context.Context) (*writer, error) {
	if w := x.writers.take(); w != nil {
		return w, nil
	}
	name, err := x.NewID(ctx, rand.Text)
	return &writer{name: name, serial: 1}, err
}

// settleMoved is settle for a commit to a shard that has since been replaced. The writer's row
// has moved with all that the commit wrote. It gives ErrMoved if the commit did not land.
func (x *serverWrite) settleMoved(ctx context.Context) error {
	var landed bool
	err := x.At(x.writer.name).Read(ctx, func(q *Query) { landed = x.writer.settle(&Tx{Query: q}) })
	if err == nil && !landed {
		return ErrMoved
	}
	return doubtful(true, err)
}
