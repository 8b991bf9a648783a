package main

import (
	"context"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"peers/internal/bench"
)

// poll is how often DBOS looks at a queue or for a result. Its default is a second.
const poll = 20 * time.Millisecond

// A client in another program starts a workflow through a queue. A step cannot run
// in another program, so a job is a child workflow on a queue that only the worker serves.
var roles = map[string]func(bench.Site){
	bench.Flows:  func(site bench.Site) { serve(site, bench.Flows) },
	bench.Worker: func(site bench.Site) { serve(site, bench.Worker) },
}

type orders struct {
	bench.Site
	jobs dbos.Queue
}

func (o *orders) step(ctx dbos.Context, call bench.Call) (bench.Call, error) {
	return dbos.RunAsStep(ctx, func(context.Context) (bench.Call, error) { return o.Ask(call) })
}

func (o *orders) call(ctx dbos.Context, call bench.Call) bench.Call {
	if !o.Jobs {
		return bench.Must(o.step(ctx, call))
	}
	job := bench.Must(dbos.RunWorkflow(ctx, o.step, call, dbos.WithQueue(o.jobs)))
	return bench.Must(job.GetResult(dbos.WithHandlePollingInterval(jobPoll)))
}

// jobPoll is longer than poll, because every order that is under way polls for its job.
const jobPoll = 250 * time.Millisecond

func (o *orders) order(ctx dbos.Context, input int) (int, error) {
	call := bench.Call{Order: input, Value: input}
	for range bench.CallsBeforeMessage {
		call = o.call(ctx, call)
	}
	call.Value += bench.Must(dbos.Recv[int](ctx, topic, time.Hour))
	return o.call(ctx, call).Value, nil
}

func serve(site bench.Site, role string) {
	ctx, o := newContext(connect(site.Store), role), &orders{Site: site}
	dbos.RegisterWorkflow(ctx, o.order, dbos.WithWorkflowName("order"))
	dbos.RegisterWorkflow(ctx, o.step, dbos.WithWorkflowName("step"))
	dbos.ListenQueues(ctx, role)
	bench.Must(dbos.RegisterQueue(ctx, bench.Flows, dbos.WithQueueBasePollingInterval(poll)))
	o.jobs = bench.Must(dbos.RegisterQueue(ctx, bench.Worker, dbos.WithQueueBasePollingInterval(poll)))
	bench.Check(dbos.Launch(ctx))
}

type client struct{ dbos.Client }

func newClient(address string) client {
	cfg := connect(address)
	settings := dbos.ClientConfig{DatabaseURL: cfg.DatabaseURL, SQLiteSystemDB: cfg.SQLiteSystemDB, AppName: app, Logger: quiet}
	return client{bench.Must(dbos.NewClient(context.Background(), settings))}
}

func (c client) close() { bench.Check(dbos.Shutdown(c.Client, time.Minute)) }

func (c client) Start(id string, input int) {
	bench.Must(dbos.Enqueue[int](c.Client, bench.Flows, "order", input, dbos.WithEnqueueWorkflowID(id), dbos.WithEnqueueApplicationVersion(version)))
}

func (c client) Signal(id string, value int) { bench.Check(dbos.Send(c.Client, id, value, topic)) }

func (c client) Result(id string) int {
	return bench.Must(bench.Must(dbos.RetrieveWorkflow[int](c.Client, id)).GetResult(dbos.WithHandlePollingInterval(poll)))
}
