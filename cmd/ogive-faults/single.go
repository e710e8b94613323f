//go:build unix

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// single is one ogive with its embedded NATS server, as users first run it.
type single struct {
	*process
	nc        *nats.Conn
	url, http string
	data      string
}

// startSingle starts ogive on the workspace's data folder, through launcher, a command
// that may be empty.
func startSingle(ctx context.Context, w *workspace, launcher ...string) (*single, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	s := &single{data: w.path("data"), url: "nats://" + addresses[0], http: "http://" + addresses[1]}
	s.process = w.add("ogive", nil, slices.Concat(launcher,
		[]string{w.path("ogive"), "serve", "--data", s.data, "--listen", addresses[0], "--http", addresses[1]})...)
	if err := startAll(ctx, ogiveReady, s.process); err != nil {
		return nil, err
	}
	s.nc, err = dial(s.url)
	return s, err
}

// capMemory is a launcher under which a process dies if it allocates more than so many
// MiB. Go's own limit is told what a container's would: 90% of three quarters of that,
// since the kernel here also counts the pages that Go has given back.
func capMemory(mib int) []string {
	return []string{"/bin/sh", "-c", fmt.Sprintf(`ulimit -d %d && GOMEMLIMIT=%dMiB exec "$@"`, mib<<10, mib*27/40), "sh"}
}

// gauges scrapes the first series of each name.
func (s *single) gauges(names ...string) (values []float64, err error) {
	response, err := http.Get(s.http + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		series := families[name].GetMetric()
		if len(series) == 0 {
			return nil, fmt.Errorf("/metrics lacks %s", name)
		}
		values = append(values, series[0].GetGauge().GetValue())
	}
	return values, nil
}

// probe returns an error unless the readiness probe answers with that status.
func (s *single) probe(status int) error {
	response, err := http.Get(s.http + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		return fmt.Errorf("/readyz gives %s", response.Status)
	}
	return nil
}
