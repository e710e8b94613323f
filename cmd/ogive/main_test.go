package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// waitLimit bounds every wait. It is generous, for a busy machine.
const waitLimit = 2 * time.Minute

var readyLine = regexp.MustCompile(`(?m)^ogive ready.*(nats://\S+).*(http://\S+)\n`)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"ogive": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Values[running{}] = new(*process)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"rows": writeRows, "start": start, "signal": sendSignal, "until": until,
			"released": unpackReleased, "same": sameAs,
		},
	})
}

// writeRows is "rows FILE FROM TO": those rows of one endless table, in which y is
// about 10x, or 5 more for kind b, and z shares y's noise.
func writeRows(ts *testscript.TestScript, _ bool, args []string) {
	from, err := strconv.Atoi(args[1])
	ts.Check(err)
	to, err := strconv.Atoi(args[2])
	ts.Check(err)
	out := bytes.NewBufferString("x,kind,y,z\n")
	for i := from; i < to; i++ {
		rng := rand.New(rand.NewChaCha8([32]byte{byte(i), byte(i >> 8), byte(i >> 16)}))
		x, kind, noise := rng.Float64(), rng.IntN(2), rng.NormFloat64()
		fmt.Fprintf(out, "%.4f,%c,%.4f,%.4f\n", x, 'a'+kind, 10*x+5*float64(kind)+noise, noise+0.7*rng.NormFloat64())
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), out.Bytes(), 0o600))
}

// until is "until REGEXP COMMAND": it repeats the command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern, deadline := regexp.MustCompile(args[0]), time.Now().Add(waitLimit)
	for tick := time.Tick(50 * time.Millisecond); ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")); <-tick {
		if time.Now().After(deadline) {
			ts.Fatalf("%s never printed %s", args[1], pattern)
		}
	}
}

// running is the key of a script's server.
type running struct{}

// start is "start ARGS": it runs ogive on free ports until it is ready, and sets NATS_URL and HTTP.
func start(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("ogive", append(args, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")...)
	cmd.Dir, cmd.Env = ts.Getenv("WORK"), []string{"TMPDIR=" + ts.Getenv("TMPDIR"), "NATS_TOKEN=" + ts.Getenv("NATS_TOKEN")}
	p, err := launch(cmd, new(transcript))
	ts.Check(err)
	ts.Defer(func() { p.signal(syscall.SIGKILL) })
	*ts.Value(running{}).(**process) = p
	m := p.output.await(readyLine, 0, p.ended)
	if m == nil {
		ts.Fatalf("the server did not become ready:\n%s", p.output)
	}
	ts.Setenv("NATS_URL", m[1])
	ts.Setenv("HTTP", m[2])
}

// sendSignal is "signal TERM" or "signal KILL". It ends the server, whose output becomes stdout.
func sendSignal(ts *testscript.TestScript, _ bool, args []string) {
	p := *ts.Value(running{}).(**process)
	if args[0] == "KILL" {
		p.signal(syscall.SIGKILL)
	} else if err := p.signal(syscall.SIGTERM); err != nil {
		ts.Fatalf("the server ended with %v:\n%s", err, p.output)
	}
	fmt.Fprint(ts.Stdout(), p.output)
}

// process is a command in the background.
type process struct {
	cmd    *exec.Cmd
	output *transcript
	ended  chan struct{}
	err    error
}

func launch(cmd *exec.Cmd, output *transcript) (*process, error) {
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, output: output, ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

// signal returns how the process ended.
func (p *process) signal(s os.Signal) error {
	p.cmd.Process.Signal(s)
	<-p.ended
	return p.err
}

// transcript collects the output of processes.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// await returns the first match past an offset, or nil if there is none by the time ended closes.
func (t *transcript) await(pattern *regexp.Regexp, offset int, ended <-chan struct{}) []string {
	deadline, tick := time.After(waitLimit), time.Tick(10*time.Millisecond)
	for last := false; ; {
		if m := pattern.FindStringSubmatch(t.String()[offset:]); m != nil || last {
			return m
		}
		select {
		case <-tick:
		case <-ended:
			last = true
		case <-deadline:
			last = true
		}
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, cmd := range rootCommand().Commands() {
		examples := regexp.MustCompile(`ogive (`+cmd.Name()+`\b[^|>\n]*)`).FindAllStringSubmatch(cmd.Example, -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", cmd.Name())
		}
		for _, example := range examples {
			words := strings.Fields(example[1])
			fresh := rootCommand().Commands()
			c := fresh[slices.IndexFunc(fresh, func(c *cobra.Command) bool { return c.Name() == words[0] })]
			if err := errors.Join(c.ParseFlags(words[1:]), c.ValidateArgs(c.Flags().Args())); err != nil {
				t.Errorf("%s: %v", example[0], err)
			}
		}
	}
}

func TestTheReferenceNamesEveryFlag(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range rootCommand().Commands() {
		if !bytes.Contains(page, []byte("`"+cmd.Name())) {
			t.Errorf("the command %s is missing", cmd.Name())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !regexp.MustCompile(`--` + f.Name + `[^\w-]`).Match(page) {
				t.Errorf("--%s of %s is missing", f.Name, cmd.Name())
			}
		})
	}
}
