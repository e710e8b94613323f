package main

import (
	"context"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// blockRows is how many rows one goroutine predicts at a time.
const blockRows = 512

func predictCommand() *cobra.Command {
	var (
		files  fileFlags
		levels levels
		keep   []string
		out    string
	)
	cmd := &cobra.Command{
		Use:   "predict MODEL FILE",
		Short: "Write each row's distribution as a line of CSV",
		Long: `Write CSV with one line for each row of FILE, in order.

One target:  mean, sd, the quantiles and, if FILE has the target, logpdf, cdf, sf.
Two targets: tau, tau_lo, tau_hi and, if FILE has both, logpdf, log_copula, cond_mean.`,
		Example: `  ogive predict delay.ogive tomorrow.csv --quantiles .1,.5,.9 --keep carrier,dest`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			model, err := loadModel(args[0])
			if err != nil {
				return err
			}
			all := slices.Equal(keep, []string{"*"})
			if all {
				keep = nil
			}
			files.options.EveryRow = true
			r, err := files.openAbout(args[1], model, keep)
			if err != nil {
				return err
			}
			defer r.Close()
			if all {
				keep = r.Names()
			}
			p := newPredictor(model, r.Names(), keep, levels)
			return output.Write(out, os.Stdout, args, func(w io.Writer) error { return p.write(cmd.Context(), w, r) })
		},
	}
	levels.register(cmd)
	cmd.Flags().Var(funcFlag{"COLUMNS", func(text string) error {
		keep = append(keep, schemas.ParseNames(text)...)
		return nil
	}}, "keep", "input columns to copy to the output, or '*'")
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `CSV` file to write (default: standard output)")
	files.register(cmd)
	return cmd
}

// predictor turns rows into lines of CSV.
type predictor struct {
	model   *batch.Model
	columns batch.Columns
	header  []string
	kept    []int // columns of the input
	now     time.Time
}

func newPredictor(model *batch.Model, have schemas.Names, keep []string, levels levels) *predictor {
	targets := model.Spec().Target
	scored := have.Has(targets[0]) && have.Has(targets[len(targets)-1])
	p := &predictor{model: model, now: time.Now(), columns: levels.columns(len(targets), scored)}
	own := p.columns.Names()
	for _, name := range keep {
		p.kept = append(p.kept, have.Index(name))
		if slices.Contains(own, name) {
			name = "input_" + name
		}
		p.header = append(p.header, name)
	}
	p.header = append(p.header, own...)
	return p
}

// write predicts blocks on all cores and writes them in order. The queue between the
// two is short, so memory does not grow with the file.
func (p *predictor) write(ctx context.Context, w io.Writer, r *datafile.Reader) error {
	if _, err := w.Write(output.AppendLine(nil, p.header, nil)); err != nil {
		return err
	}
	queue := make(chan chan []byte, 2*runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for block := range queue {
			if _, err := w.Write(<-block); err != nil {
				return err
			}
		}
		return nil
	})
	var unreadable faults
	group.Go(func() error {
		defer close(queue)
		return eachChunk(ctx, r, "predicting", func(chunk *datafile.Chunk) error {
			unreadable.add(p.unreadable(chunk.Table), chunk.Lines)
			for from := 0; from < chunk.Table.Rows; from += blockRows {
				block := make(chan []byte, 1)
				select {
				case queue <- block:
					go func() { block <- p.lines(chunk, from, min(from+blockRows, chunk.Table.Rows)) }()
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	unreadable.note(r, usedMissing)
	return nil
}

// unreadable lists the values that are there and cannot be read: of features, targets and times.
func (p *predictor) unreadable(t *schemas.Table) []batch.Rejection {
	spec, found := p.model.Spec(), takenAsMissing(p.model, t)
	for _, role := range []schemas.Spec{{Target: spec.Target}, {Time: spec.Time}} {
		for _, fault := range batch.Screen(role, t).Rejected {
			if c := t.Find(fault.Field); c != nil && c.Value(fault.Row).Kind != schemas.Missing {
				found = append(found, fault)
			}
		}
	}
	return found
}

func (p *predictor) lines(chunk *datafile.Chunk, from, to int) []byte {
	table := chunk.Table.Slice(from, to)
	var outcomes batch.Screened
	if p.columns.Scored {
		for k, name := range p.model.Spec().Target {
			outcomes.Y[k] = table.Find(name).Numbers
		}
	}
	lines := make([]byte, 0, table.Rows*len(p.header)*20)
	texts := make([]string, len(p.kept))
	var numbers []float64
	p.model.Each(table, p.now, func(i int, prediction *batch.Prediction) {
		for k, j := range p.kept {
			texts[k] = chunk.Text(from+i, j)
		}
		numbers = p.columns.Append(numbers[:0], prediction, outcomes.At(i))
		lines = output.AppendLine(lines, texts, numbers)
	})
	return lines
}
