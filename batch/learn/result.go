package learn

import "gonum.org/v1/gonum/floats"

// block is how many rows a model is asked about at once.
const block = 256

// Result scores a fitted model on the validation rows, and finds which features
// it depends on. A Learner's Fit ends with it.
func (t *Task) Result(model Model, params Params, rounds int, stop Stop) *Result {
	valid := t.Apply(model, t.Valid)
	return &Result{Model: model, Valid: valid, Loss: t.Score(valid), Rounds: rounds, Stop: stop, Params: params, Importance: t.importance(model)}
}

// Apply returns a model's outputs on some rows of the data.
func (t *Task) Apply(model Model, rows []int32) []float32 {
	return t.apply(model, len(rows), func(i int, x []float32) { t.Data.Row(rows[i], x) })
}

func (t *Task) apply(model Model, rows int, fill func(i int, x []float32)) []float32 {
	width := len(t.Data.Levels())
	out, x := make([]float32, rows*t.Outputs), make([]float32, block*width)
	var scratch Scratch
	for start := 0; start < rows; start += block {
		n := min(block, rows-start)
		for i := range n {
			fill(start+i, x[i*width:])
		}
		model.Predict(x[:n*width], n, out[start*t.Outputs:][:n*t.Outputs], &scratch)
	}
	return out
}

// importance returns each feature's share of the squared change in the outputs
// when its value is taken from another row.
func (t *Task) importance(model Model) []float64 {
	features, from, rng := t.Columns(), t.Valid, t.Rand()
	if len(from) == 0 {
		from = t.Train
	}
	rows := make([]int32, min(max(2048/(len(features)+1), 24), 128))
	for i := range rows {
		rows[i] = from[i*len(from)/len(rows)]
	}
	plain := t.Apply(model, rows)
	mixed := t.apply(model, len(features)*len(rows), func(i int, x []float32) {
		j := features[i/len(rows)]
		t.Data.Row(rows[i%len(rows)], x)
		x[j] = t.Data.Column(j).At(t.Train[rng.IntN(len(t.Train))])
	})
	shares := make([]float64, len(t.Data.Levels()))
	for k, j := range features {
		for i, v := range mixed[k*len(plain):][:len(plain)] {
			shares[j] += float64(v-plain[i]) * float64(v-plain[i])
		}
	}
	if total := floats.Sum(shares); total > 0 {
		floats.Scale(1/total, shares)
	}
	return shares
}
