package sample

import (
	"cmp"
	"slices"
)

// Ranked returns the task's features, with those first that say most about the
// response on their own. It also returns, by feature, how many standard errors
// that is above what chance would give.
func (s *Sample) Ranked() (features []int, scores []float32) {
	features = slices.Clone(s.Task.Columns())
	rows := min(s.Train, 4096)
	response, width := s.response(rows)
	scores = make([]float32, len(s.Task.Data.Levels()))
	for _, j := range features {
		t := s.newTerm(j, int32(min(2+rows/200, 6)), rows)
		sums, counts := make([]float32, len(t.effects)*width), make([]float32, len(t.effects))
		for i, group := range t.groups {
			counts[group]++
			for k, v := range response[i*width:][:width] {
				sums[int(group)*width+k] += v
			}
		}
		// The score is a χ² statistic, standardised.
		var excess, groups float32
		for group, count := range counts {
			if sum := sums[group*width:][:width]; count > 0 {
				excess, groups = excess+inner(sum, sum)/count-float32(width), groups+1
			}
		}
		scores[j] = excess / Sqrt(2*float32(width)*groups)
	}
	slices.SortStableFunc(features, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return features, scores
}
