package main

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"
)

func TestAnyThreeTraitsOccurInEveryCombination(t *testing.T) {
	for three := range 256 {
		if bits.OnesCount(uint(three)) != 3 {
			continue
		}
		combinations := map[traits]bool{}
		for run := range 16 {
			combinations[crossedTraits(run)&traits(three)] = true
		}
		if len(combinations) != 8 {
			t.Errorf("%s occur in %d combinations", traits(three), len(combinations))
		}
	}
}

func TestEverySubgroupOfAnAwkwardTableIsCovered(t *testing.T) {
	covered, err := newPopulation(withGroups|withCopies|withRareLevels|withFewRows, rand.New(rand.NewPCG(1, 1))).coverage(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for g, share := range covered {
		// One table's figure has a deviation of about 6 points, where the mean of 20 must reach 80%.
		if math.IsNaN(share) || share < leastCoverage-0.12 {
			t.Errorf("%s: %.2f of the rows are covered", subgroupNames[g], share)
		}
	}
}
