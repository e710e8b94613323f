package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/batch"
	"github.com/ogive-project/ogive/cmd/internal/output"
	"github.com/ogive-project/ogive/schemas"
)

// forecastLines lays forecasts out as CSV.
type forecastLines struct {
	columns   batch.Columns
	keyFields schemas.Names
	query     *schemas.Query
	// daily says that the step is whole days or more.
	daily bool
}

// header names the columns, given the model's time fields. A date and a clock
// time become one column, under the date's name.
func (l forecastLines) header(timeFields schemas.Names) []byte {
	own := append([]string{"step"}, l.columns.MarginNames()...)
	for _, prefix := range targetPrefixes(l.columns.Margins) {
		for n := range l.query.Paths {
			own = append(own, prefix+"path"+strconv.Itoa(n+1))
		}
	}
	return output.AppendLine(nil, slices.Concat(inputNames(slices.Concat(l.keyFields, timeFields[:1]), own), own), nil)
}

// append adds a line for each step of an entity's forecast. For a total it adds
// one, with the time and the number of the last step.
func (l forecastLines) append(b []byte, entity schemas.Row, f *schemas.Forecast) []byte {
	texts := make([]string, len(l.keyFields)+1)
	for j, field := range l.keyFields {
		texts[j] = entity.Get(field).String()
	}
	paths := l.paths(f)
	var numbers []float64
	line := func(from, to int, a *schemas.Answer) {
		if a.Portfolio != nil {
			a = a.Portfolio
		}
		numbers = l.columns.AppendAnswer(append(numbers[:0], float64(to)), a)
		for _, path := range paths {
			numbers = append(numbers, floats.Sum(path[from:to]))
		}
		texts[len(l.keyFields)] = l.time(f.Times[to-1])
		b = output.AppendLine(b, texts, numbers)
	}
	if l.query.Sum {
		line(0, len(f.Answers), f.Sum)
		return b
	}
	for step := range f.Answers {
		line(step, step+1, &f.Answers[step])
	}
	return b
}

// paths returns the paths in the order of their columns.
func (l forecastLines) paths(f *schemas.Forecast) [][]float64 {
	paths := f.Paths
	for _, target := range l.columns.Margins {
		paths = append(paths, f.TargetPaths[target]...)
	}
	return paths
}

// time writes a midnight of a daily series as its date, as files of such series do.
func (l forecastLines) time(at string) string {
	if date, clock, _ := strings.Cut(at, "T"); l.daily && strings.HasPrefix(clock, "00:00:00") {
		return date
	}
	return at
}

func isDaily(step schemas.Step) bool {
	spacing, err := step.Spacing()
	return err == nil && step != "" && spacing.Duration%(24*time.Hour) == 0
}
