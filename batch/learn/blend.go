package learn

import "slices"

// Member is one term of a Blend.
type Member struct {
	// Learner is the registered name of the learner that made Model.
	Learner string
	Model   Model
	Weight  float32
}

// A Blend is a weighted sum of models of one shape, such as the fold models
// of several learners. The empty blend predicts zero.
type Blend []Member

// Merged returns the same sum, up to rounding, with the members of each
// Merger made into one and those of weight zero left out.
func (b Blend) Merged() Blend {
	var merged Blend
	rest := slices.DeleteFunc(slices.Clone(b), func(m Member) bool { return m.Weight == 0 })
	for len(rest) > 0 {
		name := rest[0].Learner
		learner, _ := Lookup(name)
		merger, ok := learner.(Merger)
		if !ok {
			merged, rest = append(merged, rest[0]), rest[1:]
			continue
		}
		var models []Model
		var weights []float32
		for _, m := range rest {
			if m.Learner == name {
				models, weights = append(models, m.Model), append(weights, m.Weight)
			}
		}
		merged = append(merged, Member{name, merger.Merge(models, weights), 1})
		rest = slices.DeleteFunc(rest, func(m Member) bool { return m.Learner == name })
	}
	return merged
}

// Predict is as in Model. Blocks of 128 rows or a multiple are the fastest.
func (b Blend) Predict(x []float32, rows int, out []float32, scratch *Scratch) {
	clear(out)
	part := resize(&scratch.part, len(out))
	for _, m := range b {
		m.Model.Predict(x, rows, part, scratch)
		for i, v := range part {
			out[i] += m.Weight * v
		}
	}
}
