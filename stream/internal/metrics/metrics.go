// Package metrics declares everything that the service exports to Prometheus.
package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ogive-project/ogive/schemas"
)

// The parts of a process whose faults are counted.
const (
	Catalog  = "catalog"
	Follower = "follower"
	Refit    = "refit"
	Events   = "events"
	Upkeep   = "upkeep"
)

// The outcomes of a refit.
const (
	Served    = "served"
	Failed    = "failed"
	Abandoned = "abandoned"
)

// Metrics is a collector of one process's figures.
type Metrics struct {
	Faults        *prometheus.CounterVec
	Events        *prometheus.CounterVec
	Refits        *prometheus.CounterVec
	RefitDuration prometheus.Histogram
	Scores        prometheus.Counter

	requests        *prometheus.CounterVec
	requestDuration *prometheus.HistogramVec
	state           func() Process
}

// New returns the collector. It calls state at each scrape.
func New(state func() Process) *Metrics {
	return &Metrics{
		Faults: counter("ogive_faults_total", "Failures that were logged and will be retried.",
			"part", Catalog, Follower, Refit, Events, Upkeep),
		Events: counter("ogive_events_total", "Events that this process has published.",
			"kind", schemas.EventKinds...),
		Refits: counter("ogive_refits_total", "Refits that this process has ended.", "outcome", Served, Failed, Abandoned),
		RefitDuration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "ogive_refit_duration_seconds", Help: "Time taken by the fits that gave a model.",
			Buckets: prometheus.ExponentialBuckets(0.025, 2, 16),
		}),
		Scores: prometheus.NewCounter(prometheus.CounterOpts{Name: "ogive_scores_total", Help: "Scores of rows that this process has published."}),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "ogive_requests_total", Help: "Requests over NATS and HTTP, by their error code or ok.",
		}, []string{"endpoint", "code"}),
		requestDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "ogive_request_duration_seconds", Help: "Time from a request's arrival to its reply.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 2, 18),
		}, []string{"endpoint"}),
		state: state,
	}
}

// counter starts each of a label's values at zero, so that a rate sees the first rise.
func counter(name, help, label string, values ...string) *prometheus.CounterVec {
	vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		vec.WithLabelValues(value)
	}
	return vec
}

// Requests returns the function that records an endpoint's finished requests.
func (m *Metrics) Requests(endpoint string) func(code schemas.Code, took time.Duration) {
	const ok = "ok"
	counts := make(map[schemas.Code]prometheus.Counter)
	for _, code := range []schemas.Code{
		ok, schemas.CodeBadRequest, schemas.CodeUnknownModel, schemas.CodeNotReady, schemas.CodeTooLarge, schemas.CodeOverloaded, schemas.CodeInternal,
	} {
		counts[code] = m.requests.WithLabelValues(endpoint, string(code))
	}
	duration := m.requestDuration.WithLabelValues(endpoint)
	return func(code schemas.Code, took time.Duration) {
		cmp.Or(counts[cmp.Or(code, ok)], counts[schemas.CodeInternal]).Inc()
		duration.Observe(took.Seconds())
	}
}

func (m *Metrics) collectors() []prometheus.Collector {
	return []prometheus.Collector{m.Faults, m.Events, m.Refits, m.RefitDuration, m.Scores, m.requests, m.requestDuration}
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, c := range m.collectors() {
		c.Describe(out)
	}
	for _, desc := range stateDescs {
		out <- desc
	}
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	for _, c := range m.collectors() {
		c.Collect(out)
	}
	m.state().collect(out)
}
