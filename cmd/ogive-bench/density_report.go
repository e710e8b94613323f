package main

import (
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
)

// peer returns a peer's result, all NaN if it was not run.
func (r *densityResult) peer(name string) densityPeer {
	if p, ran := r.peers[name]; ran {
		return p
	}
	nan := math.NaN()
	return densityPeer{densityTimes{nan, nan, nan}, nan}
}

// bestPeer returns the peer with the least CRPS, run or recorded.
func (r *densityResult) bestPeer() (name string, crps float64) {
	name, crps = "–", math.NaN()
	for _, peer := range slices.Concat(slices.Sorted(maps.Keys(r.peers)), slices.Sorted(maps.Keys(r.recorded))) {
		for _, score := range []float64{r.peer(peer).crps, r.recorded[peer]} {
			if score > 0 && !(score >= crps) {
				name, crps = peer, score
			}
		}
	}
	return name, crps
}

// densityColumn is a column of figures, one for each set.
type densityColumn struct {
	title  string
	digits int
	value  func(r *densityResult) float64
	// summary, unless nil, gives the figure of the last line.
	summary func([]float64) float64
}

func (b *densityBench) report(w io.Writer, results []densityResult) error {
	accuracy := []densityColumn{{"CRPS", 4, func(r *densityResult) float64 { return r.scores.CRPS }, nil}}
	for _, peer := range b.peers {
		accuracy = append(accuracy, densityColumn{"Over " + peer, 3, func(r *densityResult) float64 { return r.scores.CRPS / r.peer(peer).crps }, geometricMean})
	}
	accuracy = append(accuracy, []densityColumn{
		{"Over the best peer", 3, func(r *densityResult) float64 { _, best := r.bestPeer(); return r.scores.CRPS / best }, geometricMean},
		{"NLL", 3, func(r *densityResult) float64 { return r.scores.NLL }, nil},
		{"Nats from the truth", 2, func(r *densityResult) float64 { return r.truthGap }, nil},
		{"90% covers", 3, func(r *densityResult) float64 { return r.scores.Coverage["0.9"] }, geometricMean},
		{"99% covers", 3, func(r *densityResult) float64 { return r.scores.Coverage["0.99"] }, geometricMean},
	}...)
	scores := densityTable(results, accuracy, "Geometric mean")
	(*scores)[0] = append((*scores)[0], "Best peer")
	for i := range results {
		name, _ := results[i].bestPeer()
		(*scores)[i+1] = append((*scores)[i+1], name)
	}

	large := slices.DeleteFunc(slices.Clone(results), func(r densityResult) bool { return r.rows < b.large })
	speeds := densityTable(large, []densityColumn{
		{"Cold fit, CPU s", 3, func(r *densityResult) float64 { return r.Fit }, median},
		{"Over LightGBM's", 2, func(r *densityResult) float64 { return r.Fit / r.peer(lightGBM).Fit }, median},
		{"Two cores, times faster", 3, func(r *densityResult) float64 { return r.speedUp }, median},
		{"Refit over cold fit", 2, func(r *densityResult) float64 { return r.refit / r.Fit }, median},
		{"Batch, µs a row", 3, func(r *densityResult) float64 { return 1e6 * r.Batch }, median},
		{"Over CatBoost's", 2, func(r *densityResult) float64 { return r.Batch / r.peer(catBoost).Batch }, median},
		{"Over NGBoost's", 2, func(r *densityResult) float64 { return r.Batch / r.peer(ngBoost).Batch }, median},
		{"One answer, µs", 3, func(r *densityResult) float64 { return 1e6 * r.Single }, median},
		{"Fastest peer's, µs", 3, (*densityResult).fastestSingle, median},
		{"Snapshot, MB", 2, func(r *densityResult) float64 { return float64(r.bytes) / 1e6 }, median},
	}, "Median")
	if len(large) == 0 {
		return scores.print(w)
	}
	return errors.Join(scores.print(w), speeds.print(w))
}

func (r *densityResult) fastestSingle() float64 {
	fastest := math.NaN()
	for _, p := range r.peers {
		if !(p.Single >= fastest) {
			fastest = p.Single
		}
	}
	return 1e6 * fastest
}

func densityTable(results []densityResult, columns []densityColumn, summary string) *table {
	t := newTable("Set", "Rows")
	for _, r := range results {
		t.add(r.name, strconv.Itoa(r.rows))
	}
	t.add(summary, "")
	for _, c := range columns {
		cells, values := []string{c.title}, make([]float64, len(results))
		for i := range results {
			values[i] = c.value(&results[i])
			cells = append(cells, figure(values[i], c.digits))
		}
		if cells = append(cells, ""); c.summary != nil {
			cells[len(cells)-1] = figure(c.summary(values), c.digits)
		}
		for i, cell := range cells {
			(*t)[i] = append((*t)[i], cell)
		}
	}
	return t
}
