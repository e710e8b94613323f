package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/schemas/datafile"
)

// blockRows is how many rows one goroutine predicts at a time.
const blockRows = 512

// predictor is the predict command.
type predictor struct {
	files              fileFlags
	answers            answerFlags
	keep               keepFlag
	out                string
	corrected, explain bool

	model     *batch.Model
	options   batch.PredictOptions
	portfolio batch.Portfolio
	columns   batch.Columns
	explained []string // fields
	kept      []int    // columns of the input
}

func predictCommand() *cobra.Command {
	p := new(predictor)
	cmd := &cobra.Command{
		Use:   "predict MODEL FILE",
		Short: "Write each row's distribution as a line of CSV",
		Long: `Write CSV with one line for each row of FILE, in order. The model learns nothing from them.

One target, or a portfolio: mean, sd, the quantiles and, if FILE has the target, logpdf, cdf, sf.
Several targets: their dependence, and the same columns for each, as in a.q0.05.`,
		Example: `  ogive predict delay.ogive tomorrow.csv --quantiles .1,.5,.9 --keep carrier,dest
  ogive predict returns.ogive next.csv --portfolio a=0.5,b=0.5 --quantiles .01 --shortfall .025`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error { return p.run(cmd.Context(), args) },
	}
	p.answers.register(cmd)
	p.keep.register(cmd)
	cmd.Flags().BoolVar(&p.explain, "explain", false, "add columns that say which fields moved each answer, and which widened it")
	cmd.Flags().BoolVar(&p.corrected, "corrected", true, "apply the correction that the model file holds")
	cmd.Flags().StringVarP(&p.out, "out", "o", "", "the `CSV` file to write (default: standard output)")
	p.files.register(cmd)
	return cmd
}

func (p *predictor) run(ctx context.Context, args []string) (err error) {
	if p.model, err = loadModel(args[0]); err != nil {
		return err
	}
	if p.portfolio, err = p.answers.portfolio(p.model.Spec().Target); err != nil {
		return err
	}
	if p.explain && p.portfolio.Weights != nil {
		return errors.New("--explain is about each target, and --portfolio about their sum; give one of them")
	}
	p.options = batch.PredictOptions{Now: time.Now(), Uncorrected: !p.corrected}
	p.files.options.EveryRow = true
	r, err := p.files.openAbout(args[1], p.model, p.keep.required())
	if err != nil {
		return err
	}
	defer r.Close()
	return output.Write(p.out, os.Stdout, args, func(w io.Writer) error { return p.write(ctx, w, r) })
}

// header lays out the output for an input with the given columns.
func (p *predictor) header(input schemas.Names) []string {
	p.columns = p.answers.columns(p.model.Spec().Target)
	p.columns.Scored = !slices.ContainsFunc(neededTargets(p.model.Spec().Target, p.portfolio), func(target string) bool { return !input.Has(target) })
	p.model.Predict(schemas.TableOf(schemas.Row{}), p.options, func(_ int, prediction *batch.Prediction) {
		prediction, _ = p.portfolio.Of(prediction, nil)
		p.columns.Mass = prediction.HasMasses()
	})
	own := p.columns.Names()
	if p.explain {
		p.explained = p.model.ExplainedFields(p.options)
		for _, prefix := range targetPrefixes(p.model.Spec().Target) {
			own = append(own, prefix+"base")
			for _, field := range p.explained {
				own = append(own, prefix+"shift."+field, prefix+"spread."+field)
			}
		}
	}
	var kept []string
	p.kept, kept = p.keep.choose(input)
	return slices.Concat(inputNames(kept, own), own)
}

func (p *predictor) write(ctx context.Context, w io.Writer, r *datafile.Reader) error {
	if _, err := w.Write(output.AppendLine(nil, p.header(r.Names()), nil)); err != nil {
		return err
	}
	var notes answerNotes
	if err := output.InOrder(ctx, w, func(ctx context.Context, add func(output.Block) error) error {
		return eachChunk(ctx, r, "predicting", func(chunk *datafile.Chunk) (err error) {
			notes.add(p.model, chunk)
			for from := 0; from < chunk.Table.Rows && err == nil; from += blockRows {
				err = add(func() ([]byte, error) { return p.lines(chunk, from, min(from+blockRows, chunk.Table.Rows)), nil })
			}
			return err
		})
	}); err != nil {
		return err
	}
	notes.print(r)
	return nil
}

func (p *predictor) lines(chunk *datafile.Chunk, from, to int) (lines []byte) {
	table := chunk.Table.Slice(from, to)
	outcomes := p.model.Screen(table)
	texts := make([]string, len(p.kept))
	var numbers []float64
	p.model.Predict(table, p.options, func(i int, prediction *batch.Prediction) {
		for k, j := range p.kept {
			texts[k] = chunk.Text(from+i, j)
		}
		prediction, y := p.portfolio.Of(prediction, outcomes.At(i))
		if numbers = p.columns.Append(numbers[:0], prediction, y); p.explain {
			numbers = p.appendExplanations(numbers, table.Row(i, nil))
		}
		lines = output.AppendLine(lines, texts, numbers)
	})
	return lines
}

func (p *predictor) appendExplanations(numbers []float64, row schemas.Row) []float64 {
	for _, e := range p.model.Explain(row, p.options) {
		numbers = append(numbers, e.Base)
		for _, field := range p.explained {
			effect := e.Effects[slices.IndexFunc(e.Effects, func(e schemas.Effect) bool { return e.Field == field })]
			numbers = append(numbers, effect.Shift, effect.Spread)
		}
	}
	return numbers
}
