package sample

import (
	"slices"

	"github.com/ogive-project/ogive/batch/learn"
)

// FewLevels is the most levels that can count as few.
const FewLevels = 32

// Effect gives each level of a category a number: its mean response once the
// other features are allowed for, shrunk towards zero as far as the evidence
// is weak. The response has variance 1.
type Effect struct {
	// ByLevel has one more entry than there are levels, for a missing value.
	ByLevel []float32
	// ByRow goes with Sample.Rows. A training row's entry owes nothing to its
	// own response, so a learner does not come to trust rare levels too much.
	ByRow []float32
	// Few says that levels are so few and full that ByLevel is safe to train on.
	Few bool
}

// term is one feature's part in an additive model of the response.
type term struct {
	feature int
	groups  []int32 // each row's level or coarse bin
	effects []float32
}

// Effects returns the effect of each categorical feature of the task, by feature.
func (s *Sample) Effects() map[int]*Effect {
	levels := s.Task.Data.Levels()
	if !slices.ContainsFunc(s.Task.Columns(), func(j int) bool { return levels[j] > 0 }) {
		return nil
	}
	var terms []term
	for _, j := range s.Task.Columns() {
		// Few numeric features are allowed for, to bound the cost on wide tables.
		if levels[j] > 0 || j < 32 && s.scalar() {
			terms = append(terms, s.newTerm(j, 32, len(s.Rows)))
		}
	}
	response, width := s.response(s.Train)
	if width == 1 {
		for range 3 {
			for _, t := range terms {
				t.add(response, 1)
				copy(t.effects, s.shrunkenMeans(t, response, -1))
				t.add(response, -1)
			}
		}
	}
	effects := map[int]*Effect{}
	for _, t := range terms {
		if levels[t.feature] == 0 {
			continue
		}
		partial := slices.Clone(response[:s.Train])
		if width == 1 {
			t.add(partial, 1)
		} else {
			s.project(partial, t, response, width)
		}
		effects[t.feature] = s.crossFit(t, partial)
	}
	return effects
}

func (s *Sample) scalar() bool { return s.Task.Outputs == 1 && s.Task.Objective == nil }

// newTerm groups the first rows by level, or into so many coarse bins.
func (s *Sample) newTerm(feature int, coarse int32, rows int) term {
	column, levels := s.Task.Data.Column(feature), s.Task.Data.Levels()[feature]
	t := term{feature: feature, groups: make([]int32, rows), effects: make([]float32, levels+1)}
	if levels > 0 {
		for i, row := range s.Rows[:rows] {
			t.groups[i] = int32(Level(column.At(row), levels))
		}
		return t
	}
	bins, count := column.Bins(), int32(len(column.Summary().Edges)+1)
	for i, row := range s.Rows[:rows] {
		t.groups[i] = (int32(bins[row])*coarse + count - 1) / count
	}
	t.effects = make([]float32, coarse+1)
	return t
}

func (t term) add(response []float32, sign float32) {
	for i := range response {
		response[i] += sign * t.effects[t.groups[i]]
	}
}

// response returns up to 16 outputs of each of the first rows, standardised and
// clipped. For an Objective they are its descent directions at the start.
func (s *Sample) response(rows int) (response []float32, width int) {
	t := s.Task
	width = min(t.Outputs, 16)
	response = make([]float32, rows*width)
	start, all := make([]float32, t.Outputs), make([]float32, t.Outputs)
	if t.Objective != nil {
		t.Objective.Start(start)
	}
	for i := range rows {
		if t.Objective != nil {
			t.Objective.Eval(s.Rows[i:i+1], start, all)
		}
		for j := range width {
			switch {
			case t.Objective != nil:
				response[i*width+j] = -all[j]
			case t.Loss == learn.Gamma:
				response[i*width+j] = Sqrt(s.left(i, j))
			default:
				response[i*width+j] = s.left(i, j)
			}
		}
	}
	mean, variance := s.Moments(response, width, rows)
	for j := range width {
		scale := 1 / max(Sqrt(variance[j]), 1e-18)
		for i := j; i < len(response); i += width {
			response[i] = min(max((response[i]-mean[j])*scale, -6), 6)
		}
	}
	return response, width
}

// project reduces the outputs to the one direction in which the levels differ
// most, found by power iteration.
func (s *Sample) project(dst []float32, t term, response []float32, width int) {
	sums, weights := make([]float32, len(t.effects)*width), make([]float32, len(t.effects))
	for i, w := range s.Weights[:s.Train] {
		weights[t.groups[i]] += w
		for j, v := range response[i*width:][:width] {
			sums[int(t.groups[i])*width+j] += w * v
		}
	}
	direction := make([]float32, width)
	for j := range direction {
		direction[j] = 1 / float32(1+j)
	}
	for range 12 {
		next := make([]float32, width)
		for level, w := range weights {
			sum := sums[level*width:][:width]
			along := inner(sum, direction) / (w + 10)
			for j, v := range sum {
				next[j] += along * v
			}
		}
		norm := max(Sqrt(inner(next, next)), 1e-18)
		for j, v := range next {
			direction[j] = v / norm
		}
	}
	for i := range dst {
		dst[i] = inner(response[i*width:][:width], direction)
	}
}

func inner(x, y []float32) (sum float32) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// parts is the number of parts in which training rows get each other's effects.
const parts = 8

func (s *Sample) crossFit(t term, response []float32) *Effect {
	levels := len(t.effects) - 1
	e := &Effect{ByLevel: s.shrunkenMeans(t, response, -1), ByRow: make([]float32, len(s.Rows))}
	e.Few = levels <= 4 || levels <= FewLevels && 25*levels <= s.Train
	for i, group := range t.groups {
		e.ByRow[i] = e.ByLevel[group]
	}
	for part := 0; part < parts && !e.Few; part++ {
		others := s.shrunkenMeans(t, response, part)
		for i := part; i < s.Train; i += parts {
			e.ByRow[i] = others[t.groups[i]]
		}
	}
	return e
}

// shrunkenMeans returns each group's posterior mean in a one-way random-effects
// model, whose two variances come from the analysis of variance. It leaves out
// the rows of one part.
func (s *Sample) shrunkenMeans(t term, response []float32, without int) []float32 {
	sums, weights := make([]float64, len(t.effects)), make([]float64, len(t.effects))
	var squares, total, rows float64
	for i, v := range response {
		if i%parts != without {
			w, v := float64(s.Weights[i]), float64(v)
			sums[t.groups[i]] += w * v
			weights[t.groups[i]] += w
			squares, total, rows = squares+w*v*v, total+w, rows+1
		}
	}
	var between, groups float64
	for g, w := range weights {
		if w > 0 {
			between, groups = between+sums[g]*sums[g]/w, groups+1
		}
	}
	means := make([]float32, len(sums))
	if rows <= groups || squares == 0 {
		return means
	}
	within := max(squares-between, 1e-6*squares) / (rows - groups)
	prior := within / max((between-groups*within)/total, 1e-3*within)
	for g, w := range weights {
		means[g] = float32(sums[g] / (w + prior))
	}
	return means
}
