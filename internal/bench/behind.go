package bench

import (
	"cmp"
	"time"

	"github.com/bose-workflow/bose/dispatcher"
)

const (
	caller flow = "caller" // runs a program, and gives its input plus 1
	urgent flow = "urgent" // the same under another name, but with the input 0 it runs none
)

// measureStartBehind times one process, from the start of a dispatcher that finds it behind n starts of another script.
func measureStartBehind(r *rig, n int) error {
	if err := cmp.Or(each(n, func(i int) error { return r.start(fanOut, i, branches, "") }), r.start(urgent, 0, 0, "")); err != nil {
		return err
	}
	if err := r.timed(n, func() error { return r.expect(urgent, 0, 1) }); err != nil {
		return err
	}
	return each(n, func(i int) error { return r.expect(fanOut, i, branches*(branches-1)/2) })
}

// measureCallBehind times one process that runs a program, while n of another script wait to run theirs.
func measureCallBehind(r *rig, n int) error {
	if err := cmp.Or(r.launch(dispatcher.Options{}), each(n, func(i int) error { return r.start(caller, i, i, "") })); err != nil {
		return err
	}
	time.Sleep(5 * settle) // for the last of them to reach its call
	began := time.Now()
	if err := cmp.Or(r.start(urgent, 0, 1, ""), r.expect(urgent, 0, 2)); err != nil {
		return err
	}
	return cmp.Or(r.report("", n, millis(began), "ms"), each(n, func(i int) error { return r.expect(caller, i, i+1) }))
}
