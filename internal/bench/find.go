package bench

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/dispatcher"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

// order tags its process with its customer, and then ends, waits or fails as its data says.
const order flow = "order"

const (
	orderScript = "bench_order.spl"
	firstPage   = 50  // as in the console
	perCustomer = 10  // orders
	perFailure  = 100 // one order in so many fails, and nine wait
)

// placeOrders runs n orders. The oldest is paused, and was started by a schedule.
func (r *rig) placeOrders(o *ops.Ops, n int) error {
	if err := r.launch(dispatcher.Options{}); err != nil {
		return err
	}
	start := func(i int) error {
		fate := "ends"
		if i%perFailure == 0 {
			fate = "fails"
		} else if i%10 == 0 {
			fate = "waits"
		}
		var s model.Submission
		s.Data = fmt.Sprintf(`{"number": "A-%07d", "buyer": %d, "currency": "JPY", "fate": %q}`, i, i/perCustomer, fate)
		if i == 0 {
			s.Schedule = "nightly"
		}
		_, err := triggers.Start(r.ctx, o, orderScript, 0, order.id(i), s)
		return err
	}
	if err := cmp.Or(each(n, start), r.shutDown(), r.drain(dispatcher.Options{})); err != nil {
		return err
	}
	_, err := repairs.SetPaused(r.ctx, o, order.id(0), model.Seen{}, true, "bench")
	return err
}

// A look is one thing that an operator asks for, with the size of the right answer.
type look struct {
	name string
	want int
	ask  func() (int, error)
}

func (r *rig) looks(o *ops.Ops, n int) []look {
	list := func(name string, want int, f processes.Filter) look {
		return look{name, min(want, firstPage), func() (int, error) {
			page, err := processes.List(r.ctx, o, f, "", firstPage)
			return len(page.Processes), err
		}}
	}
	narrowed := func(n processes.Narrowing) processes.Filter { return processes.Filter{Ended: true, Narrowing: n} }
	live, failed := (n+9)/10, (n+perFailure-1)/perFailure
	return []look{
		list("number", 1, processes.Filter{Ended: true, Search: "a-0000000"}),
		list("id", 1, processes.Filter{Ended: true, Search: "BENCH-ORDER-0"}),
		list("common", n, processes.Filter{Ended: true, Search: "jpy"}),
		list("tag", min(max(n-perCustomer, 0), perCustomer), narrowed(processes.Narrowing{Tags: []model.Tag{{Name: "customer", Value: "customer 1"}}})),
		list("schedule", 1, narrowed(processes.Narrowing{Schedule: "nightly"})),
		list("since", 0, narrowed(processes.Narrowing{Since: time.Now().Add(time.Hour)})),
		list("all", n, processes.Filter{Ended: true}),
		list("live", live, processes.Filter{}),
		list("error", failed, processes.Filter{Status: model.Errored}),
		list("running", 0, processes.Filter{Status: model.Running}),
		list("sleeping", live-failed, processes.Filter{Status: model.Sleeping}),
		list("paused", 1, processes.Filter{Paused: true}),
		list("done", n-live, processes.Filter{Status: model.Done}),
		list("line", live-failed, narrowed(processes.Narrowing{WaitsAt: model.Line{File: orderScript, Number: 5}})),
		list("missing", 0, processes.Filter{Ended: true, Search: "nowhere"}),
		{"groups", 1, func() (int, error) {
			groups, err := processes.Groups(r.ctx, o, "")
			return len(groups), err
		}},
		{"lines", live, func() (total int, err error) {
			lines, err := processes.CountByLine(r.ctx, o, orderScript)
			for _, count := range lines.Lines {
				total += count.Waiting + count.Failed
			}
			return total, err
		}},
		{"totals", live, func() (int, error) {
			status, err := upkeep.StatusOf(r.ctx, o, firstPage)
			return status.Processes.Live, err
		}},
	}
}

// measureFinding times each search and each list's first page among n orders. A figure is the median of five.
func measureFinding(r *rig, n int) error {
	o, err := ops.Open(r.ctx, r.settings, ops.Options{})
	if err != nil {
		return err
	}
	defer o.Close()
	if err := r.placeOrders(o, n); err != nil {
		return err
	}
	for _, l := range r.looks(o, n) {
		var times [5]float64
		for i := range times {
			began := time.Now()
			got, err := l.ask()
			times[i] = millis(began)
			if err := cmp.Or(err, verify(l.name, fmt.Sprint(got), l.want)); err != nil {
				return err
			}
		}
		if err := r.report("-"+l.name, n, percentile(times[:], 50), "ms"); err != nil {
			return err
		}
	}
	return nil
}
