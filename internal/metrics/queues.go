package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
)

// A queueGauge is one figure that every call queue has.
type queueGauge struct {
	name, help string
	value      func(queues.Queue) float64
}

var queueGauges = []queueGauge{
	{"waiting", "Calls and jobs that are due, and wait for their queue or for a worker.", func(q queues.Queue) float64 { return float64(q.Waiting) }},
	{"running", "Tries in progress.", func(q queues.Queue) float64 { return float64(q.Running) }},
	{"later", "Calls and jobs that wait for their next try, or for their process to be resumed.", func(q queues.Queue) float64 { return float64(q.Later) }},
	{"lag_seconds", "How long the oldest waiting call or job has waited.", func(q queues.Queue) float64 { return q.Lag }},
	{"paused", "Whether an operator has paused the queue.", hasStatus(queues.Paused)},
	{"held", "Whether a Retry-After holds the queue.", hasStatus(queues.Held)},
}

func hasStatus(status queues.Status) func(queues.Queue) float64 {
	return func(q queues.Queue) float64 {
		if q.Status == status {
			return 1
		}
		return 0
	}
}

// queueMetrics reads the figures of the call queues.
func queueMetrics(ctx context.Context, o *ops.Ops) (figures []prometheus.Metric, err error) {
	list, err := queues.List(ctx, o)
	for _, g := range queueGauges {
		description := prometheus.NewDesc("bose_call_queue_"+g.name, g.help, []string{"queue"}, nil)
		for _, q := range list {
			figures = append(figures, prometheus.MustNewConstMetric(description, prometheus.GaugeValue, g.value(q), q.Name))
		}
	}
	return figures, err
}
