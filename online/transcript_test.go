package online_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/online"
	"github.com/ogive-project/ogive/schemas"
)

var rewrite = flag.Bool("rewrite", false, "write the transcripts anew")

// TestTranscripts replays testdata/*.txt. A line that starts with ">" is a
// command, and the lines under it are the events that it causes. See
// [transcript.run] for the commands.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var got strings.Builder
			tr := transcript{service: service{t: t, now: start}, source: newSource(1)}
			for line := range strings.Lines(string(want)) {
				if command, ok := strings.CutPrefix(strings.TrimSpace(line), "> "); ok {
					tr.events = nil
					tr.run(command)
					fmt.Fprintln(&got, strings.Join(append([]string{"> " + command}, tr.events...), "\n"))
				} else if line[0] == '#' || line[0] == '\n' {
					got.WriteString(line)
				}
			}
			if *rewrite {
				err = os.WriteFile(path, []byte(got.String()), 0o644)
			} else if got.String() != string(want) {
				err = fmt.Errorf("the transcript is now\n%s", &got)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

type transcript struct {
	service
	*source
	// rows and covered count the rows of the last observe, and those inside the
	// 90% interval that a client had. before is the version at its start.
	rows, covered, before int
}

// sending is the settings of an observe.
type sending struct {
	world
	// Size is the rows in a message.
	Size   int
	Import bool
	// Flood sends the messages a millisecond apart, and not a second.
	Flood bool
}

// run carries out one command. Settings are in JSON.
//
//	create SPEC, update SPEC   the spec is quickSpec, or the present one, with changes
//	observe ROWS [SENDING]     refits and reverts follow as the loop asks
//	plant WORLD                serves, on trial, a model of another world
//	rollback VERSION, release  serves a version again and holds it; ends the hold
//	refit, wait DURATION
//	want FIGURE LEAST MOST     checks one of [transcript.figure]
func (tr *transcript) run(command string) {
	verb, rest, _ := strings.Cut(command, " ")
	word, settings, _ := strings.Cut(rest, " ")
	number, _ := strconv.Atoi(word)
	check := func(err error) {
		if err != nil {
			tr.t.Fatalf("%s: %v", command, err)
		}
	}
	switch verb {
	case "create":
		spec := quickSpec()
		check(json.Unmarshal([]byte(rest), &spec))
		tr.loop = newLoop(tr.t, spec)
	case "update":
		spec := tr.loop.Spec()
		check(json.Unmarshal([]byte(rest), &spec))
		check(tr.loop.Update(spec))
	case "observe":
		s := sending{world: ordinary, Size: 1}
		if settings != "" {
			check(json.Unmarshal([]byte(settings), &s))
		}
		tr.send(number, s)
	case "plant":
		w := ordinary
		check(json.Unmarshal([]byte(rest), &w))
		tr.serve(online.Fitted{Model: modelOf(tr.t, tr.loop.Spec(), w), Rows: tr.loop.Accepted()}, true)
	case "rollback":
		tr.serve(tr.versions[number-1], false)
		tr.held = true
	case "release":
		tr.held = false
	case "refit":
		tr.refit()
	case "wait":
		d, err := time.ParseDuration(rest)
		check(err)
		tr.now = tr.now.Add(d)
	case "want":
		var least, most float64
		_, err := fmt.Sscan(settings, &least, &most)
		check(err)
		if got := tr.figure(word); !(least <= got && got <= most) {
			tr.t.Errorf("after row %d: %s: got %.4g", tr.loop.Accepted(), command, got)
		}
	default:
		tr.t.Fatalf("unknown command %q", command)
	}
	tr.refitIfDue()
}

func (tr *transcript) send(rows int, s sending) {
	tr.rows, tr.covered, tr.before = rows, 0, len(tr.versions)
	for ; rows > 0; rows -= s.Size {
		m := online.Message{Rows: tr.draw(s.world, min(s.Size, rows))}
		if s.Flood {
			tr.now = tr.now.Add(time.Millisecond - time.Second)
		}
		if s.Import {
			m.Source, m.Offset = "file", tr.loop.Accepted()
		}
		if len(tr.versions) > 0 {
			tr.served().Model.Predict(m.Rows, batch.PredictOptions{State: tr.loop.State(), Now: tr.now}, func(i int, p *batch.Prediction) {
				if batch.Covers(0.9, p.Margin(0).CDF(m.Rows.Find("y").Numbers[i])) {
					tr.covered++
				}
			})
		}
		tr.observe(m)
	}
}

// figure returns a named figure. Quantiles are those of the first target at x = 0.
func (tr *transcript) figure(name string) float64 {
	quantile := func(level float64) float64 {
		q := &schemas.Query{Row: schemas.Row{schemas.NumberField("x", 0)}, Quantiles: []float64{level}, Corrected: new(!strings.HasPrefix(name, "model-"))}
		reply, err := tr.served().Model.Answer(q, tr.loop.State(), tr.now)
		if err != nil {
			tr.t.Fatal(err)
		}
		return reply.Answer.Quantiles[0]
	}
	switch name {
	case "median", "model-median":
		return quantile(0.5)
	case "spread", "model-spread": // the sd of a normal with the same 90% interval
		return (quantile(0.95) - quantile(0.05)) / 3.29
	case "model-q99":
		return quantile(0.99)
	case "model-rows":
		return float64(tr.served().Model.Rows())
	case "window":
		return float64(tr.loop.WindowRows())
	case "version":
		return float64(len(tr.versions))
	case "new-versions":
		return float64(len(tr.versions) - tr.before)
	case "coverage":
		return float64(tr.covered) / float64(tr.rows)
	case "rolling-share":
		return tr.loop.Scores().Share
	case "rolling-crps":
		return tr.loop.Scores().Targets[0].CRPS
	case "rolling-nll":
		return tr.loop.Scores().NLL
	case "rolling-coverage":
		return tr.loop.Scores().Targets[0].Coverage["0.9"]
	}
	return math.NaN()
}
