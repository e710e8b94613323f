package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/ogive-project/ogive/batch/dist"
)

// The peers that can be run.
const (
	lightGBM = "lgbm_quantile"
	catBoost = "catboost"
	ngBoost  = "ngboost"
	ranger   = "qrf"
)

// densityPeer is one peer's result on one set.
type densityPeer struct {
	densityTimes
	crps float64
}

// runPeer runs a peer, and scores its quantiles against the test targets y. They
// are at the 100 levels by which ogive is scored.
func (b *densityBench) runPeer(ctx context.Context, peer, set string, y []float64) (densityPeer, error) {
	script := "density.py"
	if peer == ranger {
		script = "density.R"
	}
	var reply struct {
		densityTimes
		Quantiles [][100]float64
	}
	if err := runPeer(ctx, script, &reply, b.peerArguments(peer, set)...); err != nil {
		return densityPeer{}, err
	}
	if len(reply.Quantiles) != len(y) {
		return densityPeer{}, fmt.Errorf("%s answered %d rows of %d", peer, len(reply.Quantiles), len(y))
	}
	var sum float64
	for i, quantiles := range reply.Quantiles {
		for k, q := range quantiles {
			sum += dist.Pinball((float64(k)+0.5)/100, q, y[i])
		}
	}
	return densityPeer{reply.densityTimes, 2 * sum / 100 / float64(len(y))}, nil
}

// readRecorded returns the recorded CRPS by set and peer.
func (b *densityBench) readRecorded() (map[string]map[string]float64, error) {
	if b.recorded == "" {
		return nil, nil
	}
	t, err := readTable(b.recorded)
	if err != nil {
		return nil, err
	}
	sets, peers, scores := t.Find("dataset"), t.Find("peer"), t.Find("crps")
	if sets == nil || peers == nil || scores == nil {
		return nil, fmt.Errorf("%s needs the columns dataset, peer and crps", b.recorded)
	}
	recorded := map[string]map[string]float64{}
	for i, crps := range scores.Numbers {
		set, peer := sets.Value(i).Text, peers.Value(i).Text
		if recorded[set] == nil {
			recorded[set] = map[string]float64{}
		}
		if crps > 0 && !slices.Contains(b.references, peer) {
			recorded[set][peer] = crps
		}
	}
	return recorded, nil
}
