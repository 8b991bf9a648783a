package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

// scriptCounters count what this dispatcher has done for each script.
type scriptCounters struct {
	starts, ends, incidents *prometheus.CounterVec
	durations               *prometheus.HistogramVec
}

func newScriptCounters(with promauto.Factory) scriptCounters {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	const minute, hour, day = 60, 3600, 86400
	return scriptCounters{
		starts:    counter("bose_script_starts_total", "Processes whose start this dispatcher has applied.", "script"),
		ends:      counter("bose_script_ends_total", "Processes that have ended in this dispatcher's turns.", "script", "status"),
		incidents: counter("bose_script_incidents_total", "Incidents that this dispatcher has opened.", "script"),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "bose_script_duration_seconds", Help: "How long the processes took that this dispatcher has brought to the status done.",
			Buckets: []float64{0.01, 0.1, 1, 10, minute, 10 * minute, hour, 6 * hour, day, 3 * day, 7 * day, 30 * day, 90 * day},
		}, []string{"script"}),
	}
}

func (c scriptCounters) observe(m dispatch.Milestone) {
	c.incidents.WithLabelValues(m.Script).Add(float64(m.Incidents)) // a series that begins at 0 lets increase() see the first
	if m.Started {
		c.starts.WithLabelValues(m.Script).Inc()
	}
	if m.Ended != "" {
		c.ends.WithLabelValues(m.Script, string(m.Ended)).Inc()
	}
	if m.Ended == model.Done {
		c.durations.WithLabelValues(m.Script).Observe(m.Age.Seconds())
	}
}

// scriptMetrics reads what the store holds of each script.
func scriptMetrics(ctx context.Context, o *ops.Ops) (figures []prometheus.Metric, err error) {
	loads, err := upkeep.ScriptLoads(ctx, o)
	live := prometheus.NewDesc("bose_script_processes", "Processes that have not ended.", []string{"script", "status"}, nil)
	depth := prometheus.NewDesc("bose_script_queue_depth", "Triggers that are due and not yet applied.", []string{"script"}, nil)
	incidents := prometheus.NewDesc("bose_script_incidents", "Incidents that are open.", []string{"script"}, nil)
	gauge := func(description *prometheus.Desc, n int, labels ...string) {
		figures = append(figures, prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(n), labels...))
	}
	for script, load := range loads {
		for _, status := range []model.Status{model.Pending, model.Sleeping, model.Errored} {
			gauge(live, load.Live[status], script, string(status))
		}
		gauge(depth, load.Due, script)
		gauge(incidents, load.Incidents, script)
	}
	return figures, err
}
