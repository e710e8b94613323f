//go:build unix

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/ogive-project/ogive/schemas"
)

// served is a running `ogive serve`, on loopback.
type served struct {
	cmd        *exec.Cmd
	nats, http string
}

var readyLine = regexp.MustCompile(`^ogive ready.*(nats://\S+).*(http://\S+)`)

// serve returns once the process answers. Its warnings go to standard error.
func serve(ctx context.Context, binary string, flags ...string) (*served, error) {
	cmd := exec.CommandContext(ctx, binary, append([]string{"serve", "--http", "127.0.0.1:0", "--log-level", "warn"}, flags...)...)
	cmd.Env = []string{} // keeps the user's own server and credentials out
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	s, last := &served{cmd: cmd}, ""
	for lines := bufio.NewScanner(stderr); lines.Scan(); last = lines.Text() {
		if m := readyLine.FindStringSubmatch(lines.Text()); m != nil {
			s.nats, s.http = m[1], m[2]
			go io.Copy(os.Stderr, stderr)
			return s, nil
		}
	}
	s.stop(syscall.SIGKILL)
	return nil, fmt.Errorf("the server did not start: %s", last)
}

func (s *served) stop(signal os.Signal) {
	s.cmd.Process.Signal(signal)
	s.cmd.Wait()
}

// call makes an HTTP request: a POST if there is a body, and otherwise a GET.
func (s *served) call(ctx context.Context, path string, encoding schemas.Encoding, body []byte) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.http+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", encoding.ContentType())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s: %.200s", path, response.Status, reply)
	}
	return reply, err
}

// metrics returns each metric's sum over its labels.
func (s *served) metrics(ctx context.Context) (map[string]float64, error) {
	page, err := s.call(ctx, "/metrics", schemas.JSON, nil)
	sums := make(map[string]float64)
	for line := range strings.Lines(string(page)) {
		words := strings.Fields(line)
		if value, err := strconv.ParseFloat(words[len(words)-1], 64); err == nil && words[0] != "#" {
			name, _, _ := strings.Cut(words[0], "{")
			sums[name] += value
		}
	}
	return sums, err
}

// The metrics of the process itself.
const (
	cpuSeconds    = "process_cpu_seconds_total"
	residentBytes = "process_resident_memory_bytes"
)

// cpuOf returns the CPU seconds that the process spends while work runs.
func (s *served) cpuOf(ctx context.Context, work func() error) (float64, error) {
	before, err := s.metrics(ctx)
	if err := cmp.Or(err, work()); err != nil {
		return 0, err
	}
	after, err := s.metrics(ctx)
	return after[cpuSeconds] - before[cpuSeconds], err
}
