package main

import (
	"context"
	"sync"
	"time"

	"github.com/cschleiden/go-workflows/backend"
	"github.com/cschleiden/go-workflows/backend/sqlite"
	"github.com/cschleiden/go-workflows/client"
	"github.com/cschleiden/go-workflows/registry"
	"github.com/cschleiden/go-workflows/worker"
	"github.com/cschleiden/go-workflows/workflow"

	"peers/internal/bench"
)

var roles = map[string]func(bench.Site){
	bench.Flows: func(site bench.Site) {
		w := worker.New(shared(site), polling())
		if site.Jobs {
			w = worker.NewWorkflowWorker(shared(site), &polling().WorkflowWorkerOptions)
		}
		serve(site, w)
	},
	bench.Worker: func(site bench.Site) {
		serve(site, worker.NewActivityWorker(shared(site), &polling().ActivityWorkerOptions))
	},
}

// polling has fewer pollers than tuned. No signal in memory reaches a worker from
// another program, and each poll takes the file's write lock.
func polling() *worker.Options {
	opts := tuned()
	opts.WorkflowPollers, opts.ActivityPollers = 2, 2
	opts.WorkflowPollingInterval, opts.ActivityPollingInterval = 5*time.Millisecond, 5*time.Millisecond
	return opts
}

// shared opens a file that other programs write to as well.
func shared(site bench.Site) backend.Backend {
	return sqlite.NewSqliteBackend(site.Store + "?_txlock=immediate&_pragma=synchronous(FULL)")
}

func serve(site bench.Site, w *worker.Worker) {
	o := orders{site}
	bench.Check(w.RegisterActivity(o.ask))
	bench.Check(w.RegisterWorkflow(o.order, registry.WithName("order")))
	bench.Check(w.Start(context.Background()))
}

type orders struct{ bench.Site }

func (o orders) ask(_ context.Context, call bench.Call) (bench.Call, error) { return o.Ask(call) }

func (o orders) order(ctx workflow.Context, input int) (_ int, err error) {
	call := bench.Call{Order: input, Value: input}
	for made := 0; made <= bench.CallsBeforeMessage && err == nil; made++ {
		if made == bench.CallsBeforeMessage {
			message, _ := workflow.NewSignalChannel[int](ctx, topic).Receive(ctx)
			call.Value += message
		}
		call, err = workflow.ExecuteActivity[bench.Call](ctx, workflow.DefaultActivityOptions, o.ask, call).Get(ctx)
	}
	return call.Value, err
}

type orderClient struct {
	*client.Client
	instances sync.Map // id -> *workflow.Instance
}

func openOrders(site bench.Site) (bench.Client, func()) {
	path, drop := bench.ScratchFile()
	site.Store = path
	store := shared(site)
	stop := bench.Spawn(site, site.Roles()...)
	return &orderClient{Client: client.New(store)}, func() { stop(); bench.Check(store.Close()); drop() }
}

func (c *orderClient) Start(id string, input int) {
	c.instances.Store(id, bench.Must(c.CreateWorkflowInstance(context.Background(), client.WorkflowInstanceOptions{InstanceID: id}, "order", input)))
}

func (c *orderClient) Signal(id string, value int) {
	bench.Check(c.SignalWorkflow(context.Background(), id, topic, value))
}

func (c *orderClient) Result(id string) int {
	instance, _ := c.instances.Load(id)
	return bench.Must(client.GetWorkflowResult[int](context.Background(), c.Client, instance.(*workflow.Instance), time.Hour))
}
