package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
)

// queueMetrics reads the figures of the call queues.
func queueMetrics(ctx context.Context, o *ops.Ops) (figures []prometheus.Metric, err error) {
	list, err := queues.List(ctx, o)
	for _, q := range list {
		gauge := func(name, help string, value float64) {
			description := prometheus.NewDesc("bose_call_queue_"+name, help, []string{"queue"}, nil)
			figures = append(figures, prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, q.Name))
		}
		is := map[queues.Status]float64{q.Status: 1}
		gauge("waiting", "Calls and jobs that are due, and wait for their queue or for a worker.", float64(q.Waiting))
		gauge("running", "Tries in progress.", float64(q.Running))
		gauge("later", "Calls and jobs that wait for their next try, or for their process to be resumed.", float64(q.Later))
		gauge("lag_seconds", "How long the oldest waiting call or job has waited.", q.Lag)
		gauge("paused", "Whether an operator has paused the queue.", is[queues.Paused])
		gauge("held", "Whether a Retry-After holds the queue.", is[queues.Held])
	}
	return figures, err
}
