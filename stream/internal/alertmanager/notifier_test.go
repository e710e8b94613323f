package alertmanager

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
)

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// start runs a notifier, and returns a function that ends it as a kill would.
func start(t *testing.T, address string) (n *Notifier, kill func()) {
	n, err := New(address, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	n.resend = 200 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	kill = func() { cancel(); running.Wait() }
	t.Cleanup(kill)
	return n, kill
}

func outage(key schemas.Key) schemas.Alert {
	return schemas.Alert{Incident: 7, State: schemas.AlertOpen, What: schemas.AlertOutlier, Key: key, Target: "cpu", Message: "cpu is 95"}
}

func resolution(a schemas.Alert) schemas.Alert {
	a.State, a.Reason = schemas.AlertResolved, schemas.AlertRecovered
	return a
}

// server is a real Alertmanager on loopback, with no peers and no receivers.
type server struct {
	t       *testing.T
	program string
	address string
	process *exec.Cmd
}

func newServer(t *testing.T) *server {
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		t.Skip("prometheus-alertmanager is not on the PATH; .ci/run installs it")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s := &server{t: t, program: program, address: listener.Addr().String()}
	t.Cleanup(s.stop)
	return s
}

func (s *server) start() {
	dir := s.t.TempDir()
	config := filepath.Join(dir, "alertmanager.yml")
	if err := os.WriteFile(config, []byte("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n"), 0o600); err != nil {
		s.t.Fatal(err)
	}
	s.process = exec.CommandContext(s.t.Context(), s.program, "--config.file="+config, "--storage.path="+dir, "--web.listen-address="+s.address, "--cluster.listen-address=")
	s.process.Stderr = s.t.Output()
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait() // it reports the kill
		s.process = nil
	}
}

// await returns the firing alerts once there are so many.
func (s *server) await(count int) (firing []alert) {
	s.t.Helper()
	until(s.t, "Alertmanager has the right number of alerts", func() bool {
		reply, err := http.Get("http://" + s.address + alertsPath)
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		firing = nil
		return json.NewDecoder(reply.Body).Decode(&firing) == nil && len(firing) == count
	})
	return firing
}

func TestIncidentsOpenAndResolveInARealAlertmanager(t *testing.T) {
	s := newServer(t)
	const text = "a\"b\\\n{{ .Status }} <b>日本</b>"
	odd := outage(schemas.Key{"tags.host": text, "model": "x", "__name__": "y", "severity": "page", "地域": "eu", "rack": ""})
	plain := outage(schemas.Key{"host": "a"})

	n, kill := start(t, "http://"+s.address)
	n.Set("fleet", []schemas.Alert{odd}, nil)
	until(t, "a request fails", func() bool { return n.Failures() > 0 })
	s.start()
	want := map[string]string{
		"alertname": alertName, "model": "fleet", "what": "outlier", "target": "cpu",
		"tags_host": text, "key_model": "x", "key___name__": "y", "key_severity": "page", "key___": "eu",
	}
	if got := s.await(1)[0]; !maps.Equal(got.Labels, want) || got.Annotations["summary"] != odd.Message {
		t.Errorf("Alertmanager has %+v", got)
	}

	n.Set("fleet", []schemas.Alert{odd, plain}, nil)
	s.await(2)
	s.stop()
	s.start()
	s.await(2)

	// One incident ends while no process follows the model.
	kill()
	n, _ = start(t, "http://"+s.address)
	n.Set("fleet", []schemas.Alert{plain}, []schemas.Alert{resolution(odd)})
	if got := s.await(1)[0]; got.Labels["host"] != "a" {
		t.Errorf("Alertmanager has %+v", got)
	}
	n.Set("fleet", nil, nil)
	s.await(0)
}

// recorder stands in for Alertmanager, and fails its first requests.
type recorder struct {
	mu       sync.Mutex
	failures int
	got      []alert
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body, _ := io.ReadAll(request.Body)
	var alerts []alert
	if user, password, _ := request.BasicAuth(); user+":"+password != "me:secret" || request.URL.Path != "/prefix"+alertsPath || json.Unmarshal(body, &alerts) != nil {
		w.WriteHeader(http.StatusBadRequest)
	} else if r.failures--; r.failures >= 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		r.got = append(r.got, alerts...)
	}
}

func (r *recorder) await(t *testing.T, count int) (got []alert) {
	t.Helper()
	until(t, "the alerts arrive", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		got = r.got
		return len(got) >= count
	})
	return got
}

func record(t *testing.T, failures int) (*recorder, *Notifier) {
	r := &recorder{failures: failures}
	s := httptest.NewServer(r)
	t.Cleanup(s.Close)
	n, _ := start(t, strings.Replace(s.URL, "//", "//me:secret@", 1)+"/prefix/")
	return r, n
}

func TestABriefIncidentFiresAndResolvesDespiteFailures(t *testing.T) {
	r, n := record(t, 3)
	a := outage(nil)
	n.Set("m", nil, []schemas.Alert{a, resolution(a)})
	got := r.await(t, 2)
	if now := time.Now(); !got[0].EndsAt.After(now) || got[1].EndsAt.After(now) || got[1].Annotations["reason"] != "recovered" || n.Failures() != 3 {
		t.Errorf("after %d failures, got %+v", n.Failures(), got)
	}
	until(t, "the notifier has let go of it", func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return len(n.models) == 0
	})
}

func TestAModelThatMovesIsNotResolved(t *testing.T) {
	r, n := record(t, 0)
	n.Set("moves", []schemas.Alert{outage(nil)}, nil)
	r.await(t, 1)
	n.Forget("moves")
	n.Set("stays", []schemas.Alert{outage(nil)}, nil)
	got := r.await(t, len(r.await(t, 1))+4)
	for _, a := range got {
		if !a.EndsAt.After(time.Now()) {
			t.Errorf("%+v was resolved", a)
		}
	}
	if last := got[len(got)-2:]; last[0].Labels["model"] != "stays" || last[1].Labels["model"] != "stays" {
		t.Errorf("the last alerts are %+v", last)
	}
}

func TestABadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for _, address := range []string{"", "localhost:9093", "ftp://me:secret@localhost", "http://me:secret@local host"} {
		if _, err := New(address, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", address, err)
		}
	}
}
