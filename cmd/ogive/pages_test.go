package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var (
	// shellBlock matches a block of commands, and the comments that say what it prints.
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```\n((?:\\s*<!-- prints: [^\n]* -->)*)")
	prints     = regexp.MustCompile(`<!-- prints: (.*) -->`)

	comment   = regexp.MustCompile(`\s+# .*$`)
	toolchain = regexp.MustCompile(`^(git clone|cd ogive|go install|go test|\.ci/run)\b`)
	server    = regexp.MustCompile(`^ogive (serve|demo --keep)\b`)
	usesNATS  = regexp.MustCompile(`(?m)(^|\| *)nats `)
	httpPort  = regexp.MustCompile(`(http://)?(localhost|127\.0\.0\.1):8420`)
	// complaint finds a failure that a pipeline has hidden from the shell.
	complaint = regexp.MustCompile(`(?m)^ogive: .*`)
)

// TestPages runs, in order and in an empty folder, the commands of each page that says
// what they print. A server gets free ports, and it and any line that ends in & stay up until the page ends.
func TestPages(t *testing.T) {
	paths, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if !prints.Match(text) {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			blocks := shellBlock.FindAllStringSubmatch(string(text), -1)
			if len(blocks) == 0 {
				t.Fatal("the page has no commands")
			}
			// Until the page starts a server, its commands reach none.
			p := &page{T: t, folder: t.TempDir(), nats: "nats://127.0.0.1:0", http: "http://127.0.0.1:0"}
			for _, block := range blocks {
				p.runBlock(block[1], block[2])
			}
		})
	}
}

type page struct {
	*testing.T
	folder     string
	nats, http string
	output     transcript
	background bool // something but a server may still print
}

func (p *page) runBlock(block, comments string) {
	if _, err := exec.LookPath("nats"); err != nil && usesNATS.MatchString(block) {
		p.Logf("the nats command is not installed, so this was not run:\n%s", block)
		return
	}
	offset := len(p.output.String())
	var script []string
	for line := range strings.Lines(strings.NewReplacer("\\\n", " ", "go run ./cmd/ogive", "ogive").Replace(block)) {
		line = comment.ReplaceAllString(strings.TrimRight(line, "\n"), "")
		command, detached := strings.CutSuffix(line, " &")
		switch {
		case toolchain.MatchString(line):
		case detached || server.MatchString(line):
			p.run(script)
			p.detach(command)
			script = nil
		default:
			script = append(script, line)
		}
	}
	p.run(script)

	var ended chan struct{}
	if !p.background {
		ended = make(chan struct{})
		close(ended)
	}
	for _, want := range prints.FindAllStringSubmatch(comments, -1) {
		if p.output.await(regexp.MustCompile(want[1]), offset, ended) == nil {
			p.Errorf("%s\nshould print %s, and printed:\n%s", block, want[1], p.output.String()[offset:])
		}
	}
	if failure := complaint.FindString(p.output.String()[offset:]); failure != "" {
		p.Fatalf("%s\n%s", block, failure)
	}
}

func (p *page) shell(ctx context.Context, script string) *exec.Cmd {
	script = strings.ReplaceAll(httpPort.ReplaceAllLiteralString(script, p.http), "nats://127.0.0.1:4222", p.nats)
	cmd := exec.CommandContext(ctx, "bash", "-ec", script)
	cmd.Dir, cmd.Env = p.folder, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.folder, "TMPDIR=" + p.folder, "NATS_URL=" + p.nats}
	return cmd
}

func (p *page) run(lines []string) {
	ctx, cancel := context.WithTimeout(p.Context(), waitLimit)
	defer cancel()
	script := strings.Join(lines, "\n")
	process, err := launch(p.shell(ctx, script), &p.output)
	if err == nil {
		<-process.ended
		err = process.err
	}
	if err != nil {
		p.Fatalf("%s\n%v; the page has printed:\n%s", script, err, &p.output)
	}
}

func (p *page) detach(command string) {
	isServer, isDemo := server.MatchString(command), strings.HasPrefix(command, "ogive demo")
	cmd := p.shell(context.Background(), "exec "+command)
	if isServer {
		if isDemo {
			command += " --rows 500" // the plain demo has streamed them all
		}
		cmd = p.shell(context.Background(), "exec "+command+" --listen 127.0.0.1:0 --http 127.0.0.1:0")
		cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "NATS_URL=") })
	}
	offset := len(p.output.String())
	process, err := launch(cmd, &p.output)
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() {
		if err := process.signal(syscall.SIGTERM); err != nil && isServer {
			p.Errorf("%s ended with %v:\n%s", command, err, &p.output)
		}
	})
	switch {
	case isServer:
		m := p.output.await(readyLine, offset, process.ended)
		if m == nil {
			p.Fatalf("%s did not become ready:\n%s", command, &p.output)
		}
		if isDemo {
			process.signal(syscall.SIGTERM)
		} else {
			p.nats, p.http = m[1], m[2]
		}
	case strings.HasPrefix(command, "nats sub"):
		p.output.await(regexp.MustCompile("Subscribing"), offset, process.ended)
		fallthrough
	default:
		p.background = true
	}
}
