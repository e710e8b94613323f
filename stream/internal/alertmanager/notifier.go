// Package alertmanager sends incidents to Prometheus Alertmanager.
//
// Alertmanager keeps its alerts in memory, and expects its clients to repeat
// those that are firing. So a [Notifier] is told which incidents are open, and
// sends them all again and again. That one rule covers a failed request, a
// restart of Alertmanager, and a process that takes over from a dead one.
package alertmanager

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

const (
	// resendInterval is how soon a restarted Alertmanager has every alert again.
	resendInterval = 10 * time.Second
	// lifetime is how long an alert fires if it is not sent again. It outlasts the
	// restart of a process, and is Alertmanager's own default.
	lifetime = 5 * time.Minute
	// minInterval spaces the requests out while incidents come and go quickly.
	minInterval = 100 * time.Millisecond
	// requestTimeout is Prometheus's default for the same request.
	requestTimeout = 10 * time.Second
	// batchAlerts is the most alerts in a request, and also Prometheus's default.
	batchAlerts = 256
	// maxEnded bounds a model's resolutions that wait to be delivered. Without its
	// resolution, an alert ends when its lifetime does.
	maxEnded = 10_000

	alertsPath = "/api/v2/alerts"
)

// Notifier keeps an Alertmanager informed. It is safe for concurrent use, and a
// nil Notifier does nothing.
type Notifier struct {
	url      *url.URL
	client   http.Client
	log      *slog.Logger
	resend   time.Duration
	changed  pace.Nudge
	failures atomic.Uint64

	mu sync.Mutex
	// models holds each model's alerts, by their labels.
	models map[string]map[string]*entry
}

type entry struct {
	alert alert
	// ended is when the incident was found to be over, or zero.
	ended time.Time
	// sent is when it was last delivered as firing, or zero.
	sent time.Time
}

// New returns a notifier for the Alertmanager at an address such as
// http://localhost:9093. A user and password in it are sent as basic
// authentication. Nothing is sent until [Notifier.Run].
func New(address string, log *slog.Logger) (*Notifier, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		// The address may hold a password, so it is not repeated.
		return nil, errors.New("the address of Alertmanager must be a URL such as http://localhost:9093")
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), alertsPath)+alertsPath, ""
	return &Notifier{
		url: u, log: log, resend: resendInterval, changed: pace.NewNudge(), models: map[string]map[string]*entry{},
		// A redirect would turn the POST into a GET, which succeeds and stores nothing.
		client: http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

// Set says which of a model's incidents are open. Any other that it had is
// resolved. Events are the model's alert events since the last call, which give
// the reasons, and the incidents that ended before this process knew of them.
// Set never waits for the network.
func (n *Notifier) Set(model string, open, events []schemas.Alert) {
	if n == nil {
		return
	}
	defer n.changed.Send()
	n.mu.Lock()
	defer n.mu.Unlock()
	now, entries := time.Now(), n.models[model]
	if entries == nil {
		entries = map[string]*entry{}
		n.models[model] = entries
	}
	note := func(incident *schemas.Alert) *entry {
		a := alertOf(model, incident)
		id := a.identity()
		e := entries[id]
		if e == nil {
			if e = (&entry{alert: alert{StartsAt: now}}); incident.State == schemas.AlertResolved {
				e.sent = now // by the process before this one
			}
			entries[id] = e
		}
		e.alert.Labels, e.alert.Annotations = a.Labels, a.Annotations
		return e
	}
	for i := range events {
		if len(entries) < len(open)+maxEnded {
			note(&events[i])
		}
	}
	for _, e := range entries {
		if e.ended.IsZero() {
			e.ended = now
		}
	}
	for i := range open {
		note(&open[i]).ended = time.Time{}
	}
}

// Forget stops repeating a model's open incidents, and leaves them firing for the
// process that takes the model over.
func (n *Notifier) Forget(model string) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, e := range n.models[model] {
		if e.ended.IsZero() {
			delete(n.models[model], id)
		}
	}
}

// Failures counts the requests that have failed.
func (n *Notifier) Failures() uint64 {
	if n == nil {
		return 0
	}
	return n.failures.Load()
}

// Run sends alerts until the context ends.
func (n *Notifier) Run(ctx context.Context) {
	if n == nil {
		return
	}
	var backoff pace.Backoff
	for failing := false; pace.Sleep(ctx, minInterval) == nil; {
		sent, err := n.deliver(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			if n.failures.Add(1); !failing {
				n.log.Warn("alerts are not reaching Alertmanager; retrying", "url", n.url.Redacted(), "error", err)
			}
			failing = true
			_ = backoff.Wait(ctx) // the loop's condition sees the context end
		case sent == 0:
			_ = n.changed.Wait(ctx, n.resend/4)
		case failing:
			n.log.Info("alerts are reaching Alertmanager again", "url", n.url.Redacted())
			failing, backoff = false, pace.Backoff{}
		}
	}
}

// delivery is an alert as it was when it fell due.
type delivery struct {
	model, id string
	alert     alert
	resolves  bool
}

// deliver sends all that is due, and returns how many alerts that was.
func (n *Notifier) deliver(ctx context.Context) (int, error) {
	now := time.Now()
	due := n.due(now)
	for batch := range slices.Chunk(due, batchAlerts) {
		if err := n.post(ctx, batch); err != nil {
			return 0, err
		}
		n.delivered(batch, now)
	}
	return len(due), nil
}

func (n *Notifier) due(now time.Time) (due []delivery) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for model, entries := range n.models {
		for id, e := range entries {
			d := delivery{model: model, id: id, alert: e.alert}
			switch over := !e.ended.IsZero(); {
			case over && now.Sub(e.ended) > lifetime:
				delete(entries, id)
			case over && !e.sent.IsZero(): // even a brief incident fires before it resolves
				d.alert.EndsAt, d.resolves = e.ended, true
				due = append(due, d)
			case now.Sub(e.sent) >= n.resend:
				d.alert.EndsAt = now.Add(lifetime)
				due = append(due, d)
			}
		}
		if len(entries) == 0 {
			delete(n.models, model)
		}
	}
	return due
}

func (n *Notifier) delivered(batch []delivery, at time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, d := range batch {
		switch e := n.models[d.model][d.id]; {
		case e == nil:
		case !d.resolves:
			e.sent = at
		case e.ended.Equal(d.alert.EndsAt):
			delete(n.models[d.model], d.id)
		default: // it opened again while its resolution was on the way
			e.sent = time.Time{}
		}
	}
}

func (n *Notifier) post(ctx context.Context, batch []delivery) error {
	alerts := make([]alert, len(batch))
	for i, d := range batch {
		alerts[i] = d.alert
	}
	body, err := json.Marshal(alerts)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := n.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	cause, _ := io.ReadAll(io.LimitReader(reply.Body, 200)) // it only adds to the status
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("%s: %q", reply.Status, cause)
	}
	return nil
}
