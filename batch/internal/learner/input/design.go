package input

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ogive-project/ogive/batch/internal/learner/sample"
	"github.com/ogive-project/ogive/batch/learn"
)

// reach is how many deviations from its mean a number is followed.
const reach = 6

// Design chooses the inputs of one fit.
type Design struct {
	Set Set
	// Scores gives each feature's relevance, as sample.Sample.Ranked does.
	Scores  []float32
	sample  *sample.Sample
	effects map[int]*sample.Effect
}

// Expect returns about how many inputs Choose would find for a task.
func Expect(task *learn.Task) (inputs int) {
	for _, j := range task.Columns() {
		if inputs += 2; task.Data.Levels()[j] <= sample.FewLevels {
			inputs += task.Data.Levels()[j]
		}
	}
	return inputs
}

// Choose returns at most limit inputs, from the most relevant features. Each
// feature gets a plain input before any gets a second.
func Choose(s *sample.Sample, limit int) *Design {
	d := &Design{sample: s, effects: s.Effects()}
	var further Set
	var ranked []int
	ranked, d.Scores = s.Ranked()
	for _, j := range ranked {
		choose := d.number
		if d.effects[j] != nil {
			choose = d.category
		}
		if inputs := choose(j); len(inputs) > 0 {
			d.Set, further = append(d.Set, inputs[0]), append(further, inputs[1:]...)
		}
	}
	d.Set = append(d.Set, further...)
	d.Set = d.Set[:min(len(d.Set), limit)]
	return d
}

func (d *Design) number(j int) (inputs Set) {
	column := d.sample.Task.Data.Column(j)
	if s := column.Summary(); s.Deviation > 1e-30 {
		// A trend is followed for half the observed range beyond its ends.
		margin := s.Max/2 - s.Min/2
		inputs = append(inputs, Input{
			Feature: j, Kind: Ramp, Centre: s.Mean, Scale: 1 / s.Deviation,
			Low: max(s.Mean-reach*s.Deviation, s.Min-margin), High: min(s.Mean+reach*s.Deviation, s.Max+margin),
		})
		if skewed(s) {
			inputs = append(inputs, Input{Feature: j, Kind: Rank, Table: s.Quantiles[:]})
		}
	}
	missing := 0
	for _, row := range d.sample.Rows[:min(d.sample.Train, 1<<15)] {
		if v := column.At(row); v != v {
			missing++
		}
	}
	if missing >= sample.FewestMissing {
		inputs = append(inputs, Input{Feature: j, Kind: Missing})
	}
	return inputs
}

// skewed reports whether a column's ranks are far from linear in its values.
func skewed(s *learn.Summary) bool {
	var values, scores []float64
	for k, q := range s.Quantiles {
		values, scores = append(values, float64(q)), append(scores, float64(k))
	}
	return len(s.Edges) > 8 && stat.Correlation(values, scores, nil) < 0.97
}

func (d *Design) category(j int) Set {
	effect := d.effects[j]
	var inputs Set
	if levels := len(effect.ByLevel) - 1; effect.Few && levels > 2 {
		for level := range levels {
			inputs = append(inputs, Input{Feature: j, Kind: Level, Centre: float32(level)})
		}
	}
	return slices.Insert(inputs, 0, Input{Feature: j, Kind: Effect, Table: effect.ByLevel})
}

// Bend adds inputs that let a linear model bend along each number: at its mean,
// at a deviation to either side, and where its plain input ends. The most
// relevant numbers come first, and it adds at most so many.
func (d *Design) Bend(most int) {
	limit := len(d.Set) + most
	for _, in := range d.Set {
		if in.Kind != Ramp {
			continue
		}
		s := d.sample.Task.Data.Column(in.Feature).Summary()
		// Each bend is zero at its first end, which is the nearer to the mean.
		for _, ends := range [][2]float32{
			{s.Mean, in.High}, {min(s.Mean+s.Deviation, in.High), in.High}, {max(s.Mean-s.Deviation, in.Low), in.Low},
			{in.High, max(s.Max, in.High)}, {in.Low, min(s.Min, in.Low)},
		} {
			low, high := min(ends[0], ends[1]), max(ends[0], ends[1])
			if len(d.Set) < limit && len(s.Edges) > 2 && high-low > s.Deviation/10 && ends[0] > s.Min && ends[0] < s.Max {
				d.Set = append(d.Set, Input{Feature: in.Feature, Kind: Ramp, Low: low, High: high, Centre: ends[0], Scale: 1 / (high - low)})
			}
		}
	}
}

// Matrix returns the inputs of the sample's rows, each row followed by a 1 and
// padded with zeros to stride.
func (d *Design) Matrix(stride int) []float32 {
	s := d.sample
	const block = 128
	width := len(s.Task.Data.Levels())
	matrix, x := make([]float32, len(s.Rows)*stride), make([]float32, block*width)
	byInput := make([]float32, block*len(d.Set))
	for start := 0; start < len(s.Rows); start += block {
		rows := s.Rows[start:min(start+block, len(s.Rows))]
		for i, row := range rows {
			s.Task.Data.Row(row, x[i*width:])
			matrix[(start+i)*stride+len(d.Set)] = 1
		}
		d.Set.Encode(byInput, block, x[:len(rows)*width], len(rows))
		for i := range rows {
			for k := range d.Set {
				matrix[(start+i)*stride+k] = byInput[k*block+i]
			}
		}
	}
	for k, in := range d.Set {
		if in.Kind == Effect {
			for i, v := range d.effects[in.Feature].ByRow {
				matrix[i*stride+k] = v
			}
		}
	}
	return matrix
}
