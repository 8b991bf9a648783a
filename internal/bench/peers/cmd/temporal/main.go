// Command temporal measures Temporal on PostgreSQL. Its server, its worker and its client are a program each.
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"peers/internal/bench"
)

const (
	topic = "signal"
	// slots is how many tasks of each kind a worker takes at once. The default of 1,000 swamps a server on two cores,
	// which then loses tasks on their way to the worker. Each of those holds its order up until it times out.
	slots = 32
)

var roles = map[string]func(bench.Site){
	server:       serve,
	bench.Flows:  func(site bench.Site) { work(site, bench.Flows) },
	bench.Worker: func(site bench.Site) { work(site, bench.Worker) },
}

func dial(address string) client.Client {
	quiet := log.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	return bench.Must(client.Dial(client.Options{HostPort: address, Logger: quiet}))
}

// work serves the task queue that is named after its role. The worker of the orders
// is handed their activities with its reply, without a poll, unless those are jobs.
func work(site bench.Site, role string) {
	pollers := worker.NewPollerBehaviorAutoscaling(worker.PollerBehaviorAutoscalingOptions{})
	w := worker.New(dial(frontend(site)), role, worker.Options{
		WorkflowTaskPollerBehavior: pollers, MaxConcurrentWorkflowTaskExecutionSize: slots,
		ActivityTaskPollerBehavior: pollers, MaxConcurrentActivityExecutionSize: slots,
	})
	steps := workflow.ActivityOptions{StartToCloseTimeout: 10 * time.Second, TaskQueue: bench.Flows}
	if site.Jobs {
		steps.TaskQueue = bench.Worker
	}
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context, input int) (int, error) {
		return order(workflow.WithActivityOptions(ctx, steps), input)
	}, workflow.RegisterOptions{Name: "order"})
	w.RegisterActivityWithOptions(site.Ask, activity.RegisterOptions{Name: "ask"})
	bench.Check(w.Start())
}

func order(ctx workflow.Context, input int) (_ int, err error) {
	call := bench.Call{Order: input, Value: input}
	for made := 0; made <= bench.CallsBeforeMessage && err == nil; made++ {
		if made == bench.CallsBeforeMessage {
			var message int
			workflow.GetSignalChannel(ctx, topic).Receive(ctx, &message)
			call.Value += message
		}
		err = workflow.ExecuteActivity(ctx, "ask", call).Get(ctx, &call)
	}
	return call.Value, err
}

type orderClient struct{ client.Client }

func (c orderClient) Start(id string, input int) {
	options := client.StartWorkflowOptions{ID: id, TaskQueue: bench.Flows}
	bench.Must(c.ExecuteWorkflow(patient, options, "order", input))
}

func (c orderClient) Signal(id string, value int) {
	bench.Check(c.SignalWorkflow(patient, id, "", topic, value))
}

func (c orderClient) Result(id string) (result int) {
	bench.Check(c.GetWorkflow(patient, id, "").Get(patient, &result))
	return result
}

// patient has a deadline, because the client gives up after 10 s on a call that has none.
var patient context.Context

func main() {
	bench.PlayRole(roles)
	dsn := flag.String("postgres", "", "key=value DSN of a PostgreSQL server")
	bench.Parse()
	var cancel func()
	patient, cancel = context.WithTimeout(context.Background(), 24*time.Hour)
	defer cancel()
	bench.RunOrders("temporal", "postgres", func(site bench.Site) (bench.Client, func()) {
		drop := prepare(&site, *dsn)
		stop := bench.Spawn(site, append([]string{server}, site.Roles()...)...)
		c := dial(frontend(site))
		return orderClient{c}, func() { c.Close(); stop(); drop() }
	})
}
