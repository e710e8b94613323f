package console

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// pairs draws two targets with a Gaussian copula, whose margins are functions of the normal scores.
func pairs(n int, seed uint64, tau float64, margins [2]func(float64) float64) (draws [][]float64) {
	rng, rho := rand.New(rand.NewPCG(seed, 0)), math.Sin(tau*math.Pi/2)
	for range n {
		z := rng.NormFloat64()
		draws = append(draws, []float64{margins[0](z), margins[1](rho*z + math.Sqrt(1-rho*rho)*rng.NormFloat64())})
	}
	return draws
}

func normal(z float64) float64 { return z }

func TestJointShapesHoldTheirShares(t *testing.T) {
	var (
		logNormal = func(z float64) float64 { return math.Exp(2 * z) }
		zeroHeavy = func(z float64) float64 { return max(0, math.Expm1(z-0.15)) }
		counts    = func(z float64) float64 { return math.Round(math.Exp(2.5 + 0.4*z)) }
		zeroCount = func(z float64) float64 { return math.Round(20 * zeroHeavy(z)) }
		few       = func(z float64) float64 { return math.Round(max(0, 1+z)) }
		twoPeaks  = func(z float64) float64 { return z + math.Copysign(4, z) }
		faraway   = func(z float64) float64 { return 1e9 + z/100 }
		constant  = func(float64) float64 { return 3 }
	)
	type margins = [2]func(float64) float64
	for name, c := range map[string]struct {
		tau     float64
		margins margins
		// nominal says that no draws are tied, so the regions hold the shares that they aim for.
		nominal bool
	}{
		"normal":         {0.3, margins{normal, normal}, true},
		"log-normal":     {0.4, margins{logNormal, logNormal}, true},
		"nearly equal":   {0.94, margins{normal, normal}, true},
		"a curved ridge": {-0.94, margins{normal, logNormal}, true},
		"two peaks":      {0.2, margins{twoPeaks, faraway}, true},
		"zero-heavy":     {0.5, margins{zeroHeavy, zeroHeavy}, false},
		"counts":         {0.6, margins{counts, counts}, false},
		"counts of zero": {0.3, margins{zeroCount, counts}, false},
		"few values":     {0.5, margins{few, few}, false},
		"one has few":    {0.5, margins{few, normal}, false},
		"a constant":     {0, margins{constant, normal}, false},
	} {
		j, fresh := jointOf(pairs(jointDraws, 1, c.tau, c.margins)), pairs(20_000, 2, c.tau, c.margins)
		var free []point
		drawn, onSpots := 0.0, make([]float64, len(j.Spots))
		for _, y := range fresh {
			on := func(s Spot) bool { return s.From[0] <= y[0] && y[0] <= s.To[0] && s.From[1] <= y[1] && y[1] <= s.To[1] }
			if k := slices.IndexFunc(j.Spots, on); k >= 0 {
				onSpots[k] += 1 / float64(len(fresh))
			} else {
				free = append(free, point(y))
			}
		}
		for k, spot := range j.Spots {
			if drawn += spot.Share; math.Abs(spot.Share-onSpots[k]) > 0.03 {
				t.Errorf("%s: the spot %v holds %.3f", name, spot, onSpots[k])
			}
		}
		for k, region := range j.Regions {
			held := float64(countInside(region.Rings, free)) / float64(len(fresh))
			t.Logf("%s: %.3f holds %.3f", name, region.Share, held)
			if math.Abs(held-region.Share) > 0.03 || c.nominal && math.Abs(held-regionShares[k]) > 0.03 {
				t.Errorf("%s: the region for %.2f is labelled %.3f, and holds %.3f", name, regionShares[k], region.Share, held)
			}
			if k == 0 {
				drawn += region.Share
			}
		}
		if drawn < 0.93 {
			t.Errorf("%s: only %.3f of the probability is drawn", name, drawn)
		}
	}
}

func TestRegionsAreThoseOfHighestDensity(t *testing.T) {
	// The region that holds a share p of two standard normals is an ellipse of area −2π·log(1−p)·√(1−ρ²).
	const tau = 0.6
	for k, region := range jointOf(pairs(jointDraws, 1, tau, [2]func(float64) float64{normal, normal})).Regions {
		area := 0.0
		for _, ring := range region.Rings {
			for i, a := range ring {
				b := ring[(i+1)%len(ring)]
				area += (a[0]*b[1] - b[0]*a[1]) / 2
			}
		}
		// A point of share is 5% of the area of the smallest region, and 7% of that of the largest.
		if want := -2 * math.Pi * math.Log(1-regionShares[k]) * math.Cos(tau*math.Pi/2); math.Abs(math.Abs(area)/want-1) > 0.1 {
			t.Errorf("the region for %.2f has the area %.3f, want %.3f", regionShares[k], area, want)
		}
	}
}
