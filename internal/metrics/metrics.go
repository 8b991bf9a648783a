// Package metrics serves an installation's figures in Prometheus's format.
//
// The gauges describe the whole store, and are read from it at each scrape. The
// counters describe only the dispatcher that reports to Observe. No figure carries
// an id, or any other text of a user's but the names of scripts and call queues. Whether a scrape needs a token is left to the caller.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

// Metrics is the handler of /metrics.
type Metrics struct {
	http.Handler
	turns, triggers, incidents prometheus.Counter
	commits                    prometheus.Histogram
	scripts                    scriptCounters
}

// New gives the metrics of an installation.
func New(o *ops.Ops) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(storeCollector{o}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Metrics{
		Handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		turns:     counter("bose_turns_total", "Turns that this dispatcher has committed."),
		triggers:  counter("bose_triggers_applied_total", "Triggers that this dispatcher has applied."),
		incidents: counter("bose_incidents_total", "Incidents that this dispatcher has opened."),
		scripts:   newScriptCounters(with),
		commits: with.NewHistogram(prometheus.HistogramOpts{
			Name: "bose_commit_duration_seconds", Help: "How long this dispatcher's commits took, each of one or more turns.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 15),
		}),
	}
}

// Observe counts one commit. It is for dispatch.Options.Observe.
func (m *Metrics) Observe(c dispatch.Committed) {
	m.turns.Add(float64(c.Turns))
	m.triggers.Add(float64(c.Triggers))
	m.incidents.Add(float64(c.Incidents))
	m.commits.Observe(c.Took.Seconds())
	for _, milestone := range c.Milestones {
		m.scripts.observe(milestone)
	}
}

// scrapeLimit is below Prometheus's default of 10 s, so that a hanging store shows as down.
const scrapeLimit = 5 * time.Second

type storeCollector struct{ ops *ops.Ops }

// Describe declares nothing: most gauges are absent while the store is down.
func (storeCollector) Describe(chan<- *prometheus.Desc) {}

func (c storeCollector) Collect(to chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64) {
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	gauges := func(name, help, label string, counts map[string]int) {
		description := prometheus.NewDesc(name, help, []string{label}, nil)
		for value, n := range counts {
			to <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(n), value)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeLimit)
	defer cancel()
	const up, upHelp = "bose_store_up", "Whether the store answered this scrape."
	s, err := upkeep.StatusOf(ctx, c.ops, 0)
	var ofQueues, ofScripts []prometheus.Metric
	if err == nil {
		ofQueues, err = queueMetrics(ctx, c.ops)
	}
	if err == nil {
		ofScripts, err = scriptMetrics(ctx, c.ops)
	}
	if err != nil {
		gauge(up, upHelp, 0)
		return
	}
	for _, figure := range append(ofQueues, ofScripts...) {
		to <- figure
	}
	p, q := s.Processes, s.Queue
	gauge(up, upHelp, 1)
	gauge("bose_dispatchers", "Dispatchers whose lease has not run out.", float64(len(s.Dispatchers)))
	gauge("bose_queue_depth", "Triggers that are due and not yet applied.", float64(q.Due))
	gauge("bose_queue_lag_seconds", "How long the oldest due trigger has waited.", q.Lag)
	gauge("bose_incidents", "Incidents that are open.", float64(q.Incidents))
	gauges("bose_triggers", "Triggers in the queue that are neither due nor incidents.", "state",
		map[string]int{"later": q.Later, "parked": q.Parked, "kept": q.Kept, "failed": q.Failed})
	gauges("bose_processes", "Processes in the store. One that is in a turn counts as it did before.", "status",
		map[string]int{"pending": p.Pending, "sleeping": p.Live - p.Pending - p.Errored, "error": p.Errored, "done": p.Done, "cancelled": p.Cancelled})
	gauges("bose_commands", "External commands, HTTP calls and jobs that have not ended.", "state",
		map[string]int{"queued": s.Commands.Queued, "running": s.Commands.Running})
}
