//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// workspace is a temporary folder with the built programs, and the processes
// that run in it.
type workspace struct {
	dir    string
	source string // the module's folder
	// natsServer is the path of the program.
	natsServer string
	processes  []*process
}

func newWorkspace(ctx context.Context, natsServer string) (*workspace, error) {
	source, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return nil, fmt.Errorf("run this inside a clone of ogive, with Go installed: %w", err)
	}
	dir, err := os.MkdirTemp("", "ogive-faults-")
	if err != nil {
		return nil, err
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", dir, "github.com/ogive-project/ogive/cmd/ogive", "github.com/nats-io/nats-server/v2")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building: %w\n%s", err, out)
	}
	return &workspace{dir: dir, source: strings.TrimSpace(string(source)), natsServer: cmp.Or(natsServer, filepath.Join(dir, "nats-server"))}, nil
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

// add declares a process. Its environment is env alone, so that nobody's own
// NATS variables can point it at another server.
func (w *workspace) add(name string, env []string, command ...string) *process {
	p := &process{name: name, command: command, env: append([]string{}, env...), log: w.path(name + ".log")}
	w.processes = append(w.processes, p)
	return p
}

// addNATS declares a server with the text of its configuration.
func (w *workspace) addNATS(name, config string) (*process, error) {
	path := w.path(name + ".conf")
	return w.add(name, nil, w.natsServer, "-c", path), os.WriteFile(path, []byte(config), 0o600)
}

// addOgive declares a process of the service, of that program, on an external server.
func (w *workspace) addOgive(name, program, server string, flags ...string) *process {
	return w.add(name, nil, append([]string{program, "serve", "--server", server, "--http", "127.0.0.1:0"}, flags...)...)
}

// command runs an ogive command against a server, for three minutes at most.
func (w *workspace) command(ctx context.Context, server string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, w.path("ogive"), append(args, "--server", server)...)
	cmd.Env = []string{}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ogive %s: %w: %.400s", strings.Join(args, " "), err, out)
	}
	return nil
}

func (w *workspace) killAll() {
	for _, p := range w.processes {
		p.kill()
	}
}

// process is a program that can be started and killed many times.
type process struct {
	name         string
	command, env []string
	log          string

	cmd    *exec.Cmd
	exited chan struct{}
	logged int64 // the log's length at the latest start
}

func (p *process) start() error {
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	stat, err := log.Stat()
	if err != nil {
		return err
	}
	cmd, exited := exec.Command(p.command[0], p.command[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = p.env, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // being killed is the usual end
		close(exited)
	}()
	p.cmd, p.exited, p.logged = cmd, exited, stat.Size()
	return nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

func (p *process) kill() {
	if p.running() {
		_ = p.cmd.Process.Kill() // fails only if it has just ended
		<-p.exited
	}
}

// stop ends the process in good order.
func (p *process) stop() {
	if p.running() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has just ended
		<-p.exited
	}
}

// logCount counts a text in all that the process has ever logged.
func (p *process) logCount(text string) int {
	log, _ := os.ReadFile(p.log) // a process that never started has logged nothing
	return strings.Count(string(log), text)
}

// await waits until the process has logged a text since its latest start.
func (p *process) await(ctx context.Context, text string) error {
	var found bool
	err := eventually(ctx, 90*time.Second, func() error {
		log, err := os.ReadFile(p.log)
		if err != nil {
			return err
		}
		if found = strings.Contains(string(log[p.logged:]), text); !found && p.running() {
			return fmt.Errorf("%s has not logged %q", p.name, text)
		}
		return nil
	})
	if err == nil && !found {
		err = fmt.Errorf("%s ended by itself; see %s", p.name, p.log)
	}
	return err
}

// What each program logs once it serves.
const (
	ogiveReady = "ogive ready"
	natsReady  = "Server is ready"
)

// eventually polls condition until it gives nil, or else returns its last error.
func eventually(ctx context.Context, limit time.Duration, condition func() error) error {
	deadline := time.Now().Add(limit)
	for {
		err := condition()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v: %w", limit, err)
		}
		if !pause(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// pause reports whether ctx outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// freeAddresses returns n distinct loopback addresses that nothing listens on.
func freeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		addresses[i] = l.Addr().String()
	}
	return addresses, nil
}
