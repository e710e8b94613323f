package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ogive-project/ogive/stream/internal/store"
)

// Process is the state of a process at a scrape.
type Process struct {
	Connected bool
	// StorageFull says that JetStream's disk or account has no room.
	StorageFull bool
	Members     int
	Heads       []*store.Head
	// Loaded gives the version of each model that answers here.
	Loaded   map[string]uint64
	Followed []Followed
	// AlertmanagerFailures counts the requests to Alertmanager that failed.
	AlertmanagerFailures uint64
}

// Followed is a model that this process follows. Only its follower exports its
// figures, so a sum over the processes counts each model once.
type Followed struct {
	Head    *store.Head
	Status  *store.Status
	Pending uint64
	// Bytes is the size of its stream, and Limit the most that it can grow to.
	Bytes, Limit int64
}

var stateDescs []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc("ogive_"+name, help, labels, nil)
	stateDescs = append(stateDescs, desc)
	return desc
}

var (
	connected     = describe("nats_connected", "1 while the connection to NATS is up.")
	storageFull   = describe("storage_full", "1 while JetStream's disk or account is full.")
	members       = describe("members", "Living processes of the service, as this one sees them.")
	models        = describe("models", "Models that exist.")
	followed      = describe("models_followed", "Models whose rows this process reads.")
	queued        = describe("refits_queued", "Refits that no process has claimed yet.")
	notifyFailed  = describe("alertmanager_failures_total", "Requests to Alertmanager that failed, and will be retried.")
	servedVersion = describe("served_version", "The version that answers queries on this process.", "model")

	version   = describe("model_version", "The newest version.", "model")
	updated   = describe("model_updated_timestamp_seconds", "When the served version began.", "model")
	held      = describe("model_held", "1 while a rollback holds the model.", "model")
	failing   = describe("model_failing", "1 while the latest fit is one that failed.", "model")
	accepted  = describe("rows_accepted_total", "Rows accepted in the model's life.", "model")
	rejected  = describe("rows_rejected_total", "Rows rejected in the model's life.", "model")
	skipped   = describe("rows_skipped_total", "Rows that failed a condition of the spec, or were already imported.", "model")
	replaced  = describe("rows_replaced_total", "Rows that repeated an id.", "model")
	expired   = describe("rows_expired_total", "Rows that waited in vain for their target or their features.", "model")
	waiting   = describe("waiting_rows", "Rows that wait for their target or their features.", "model")
	keys      = describe("keys", "Entities that the model remembers.", "model")
	evicted   = describe("keys_evicted_total", "Entities forgotten to stay within the limit on keys.", "model")
	incidents = describe("incidents_open", "Incidents that are open.", "model")
	window    = describe("window_rows", "Rows that the next fit would be given.", "model")
	unfitted  = describe("unfitted_rows", "Rows accepted since the served model's cut.", "model")
	pending   = describe("pending_messages", "Stored messages that are not yet counted.", "model")
	stored    = describe("stream_bytes", "Size of the model's stream of rows.", "model")
	limit     = describe("stream_limit_bytes", "Size at which the stream refuses producers.", "model")

	share    = describe("scored_ratio", "Share of the latest rows that was scored.", "model")
	nll      = describe("score_nll", "Rolling mean negative log density; joint for several targets.", "model")
	crps     = describe("score_crps", "Rolling mean CRPS, in the target's units.", "model", "target")
	coverage = describe("score_coverage", "Rolling share of rows inside the central interval.", "model", "target", "level")
	pit      = describe("score_pit", "Rolling share of rows in each twentieth, from 1, of their predicted distribution.", "model", "target", "bin")
)

type sink chan<- prometheus.Metric

func (out sink) add(kind prometheus.ValueType, desc *prometheus.Desc, value float64, labels ...string) {
	// A label that is not UTF-8 must not fail the whole scrape.
	if metric, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil {
		out <- metric
	}
}

func (out sink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out.add(prometheus.GaugeValue, desc, value, labels...)
}

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

func (p Process) collect(out sink) {
	unclaimed := 0.0
	for _, head := range p.Heads {
		unclaimed += flag(head.Job != nil && head.Job.Worker == "")
	}
	out.gauge(connected, flag(p.Connected))
	out.gauge(storageFull, flag(p.StorageFull))
	out.gauge(members, float64(p.Members))
	out.gauge(models, float64(len(p.Heads)))
	out.gauge(followed, float64(len(p.Followed)))
	out.gauge(queued, unclaimed)
	out.add(prometheus.CounterValue, notifyFailed, float64(p.AlertmanagerFailures))
	for model, version := range p.Loaded {
		out.gauge(servedVersion, float64(version), model)
	}
	for _, f := range p.Followed {
		f.collect(out)
	}
}

func (f Followed) collect(out sink) {
	model, rows := f.Head.Model, f.Status.Rows
	out.gauge(version, float64(f.Head.Version), model)
	if served, ok := f.Head.Served(); ok {
		out.gauge(updated, float64(served.Time.Unix()), model)
	}
	out.gauge(held, flag(f.Head.Held), model)
	out.gauge(failing, flag(f.Head.Failure != ""), model)
	out.add(prometheus.CounterValue, accepted, float64(rows.Accepted), model)
	out.add(prometheus.CounterValue, rejected, float64(rows.Rejected), model)
	out.add(prometheus.CounterValue, skipped, float64(rows.Skipped), model)
	out.add(prometheus.CounterValue, replaced, float64(rows.Replaced), model)
	out.add(prometheus.CounterValue, expired, float64(rows.Expired), model)
	out.gauge(waiting, float64(rows.Waiting), model)
	out.gauge(keys, float64(rows.Keys), model)
	out.add(prometheus.CounterValue, evicted, float64(rows.EvictedKeys), model)
	out.gauge(incidents, float64(f.Status.Incidents.Open), model)
	out.gauge(window, float64(rows.Window), model)
	out.gauge(unfitted, float64(rows.Accepted-rows.Fitted), model)
	out.gauge(pending, float64(f.Pending), model)
	out.gauge(stored, float64(f.Bytes), model)
	out.gauge(limit, float64(f.Limit), model)

	scores := f.Status.Scores
	if scores == nil {
		return
	}
	out.gauge(share, scores.Share, model)
	out.gauge(nll, scores.NLL, model)
	for _, t := range scores.Targets {
		out.gauge(crps, t.CRPS, model, t.Target)
		for level, inside := range t.Coverage {
			out.gauge(coverage, inside, model, t.Target, level)
		}
		for bin, inside := range t.PIT {
			out.gauge(pit, inside, model, t.Target, strconv.Itoa(bin+1))
		}
	}
}
