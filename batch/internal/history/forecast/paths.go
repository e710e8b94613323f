package forecast

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Dependence ties a forecast's steps together with a Gaussian copula. The normal
// score of each step is an autoregression on those before it: the last two, a
// running mean of the latest, the mean of all, and the score one season earlier.
type Dependence struct {
	// Steps holds the regressions of step 2, steps 3–4, steps 5–8 and so on.
	Steps []stepRegression `json:"steps"`
	// Period is the season's length, or 0.
	Period int `json:"period"`
}

type stepRegression struct {
	Coefficients [pathTerms]float64 `json:"coefficients"`
	// Noise is the standard deviation of what is new at a step.
	Noise float64 `json:"noise"`
}

const (
	pathTerms = 5
	// pathRate is how fast, a step, the running mean forgets.
	pathRate = 0.25
	// maxPeriod bounds the season, since a simulation holds one cycle of each path.
	maxPeriod = 400
	// The dependence is fitted to about pathSteps errors, in paths of at most
	// longestPath steps.
	pathSteps   = 16_000
	longestPath = 256
)

func (d *Dependence) valid() bool {
	return d.Period >= 0 && d.Period <= maxPeriod && !slices.ContainsFunc(d.Steps, func(r stepRegression) bool {
		return !(r.Noise > 0 && r.Noise <= 1 && floats.Norm(r.Coefficients[:], 1) < 1e3)
	})
}

// persistence is the share of a far step's variance that the steps before it explain.
func (d *Dependence) persistence() float64 {
	if len(d.Steps) == 0 {
		return 0
	}
	noise := d.Steps[len(d.Steps)-1].Noise
	return 1 - noise*noise
}

// pathMemory is what one path remembers of its scores so far.
type pathMemory struct{ last, second, running, mean float64 }

func (m *pathMemory) terms(seasonal float64) [pathTerms]float64 {
	return [pathTerms]float64{m.last, m.second, m.running, m.mean, seasonal}
}

// add takes in the score of a step, counted from 1.
func (m *pathMemory) add(score float64, step int) {
	share := 1 / float64(step)
	*m = pathMemory{score, m.last, m.running + max(pathRate, share)*(score-m.running), m.mean + share*(score-m.mean)}
}

// group returns the index of the regression of a step from 2 on.
func group(step int) int { return bits.Len(uint(step-1)) - 1 }

// fitDependence fits each target's dependence to the anchor's standardised
// errors over the rows that follow a sample of origins.
func (f *fitter) fitDependence() error {
	m := f.model
	steps := min(max(2*m.Horizon, 4), m.Sampling.Farthest, longestPath)
	return f.pool.Each(len(m.Targets), func(k int) {
		e := m.NewEncoder()
		var paths [][]float64
		for _, row := range evenly(len(f.Times), min(pathSteps/steps, pathSteps/16)) {
			s := f.series[f.Entity[row]]
			first := s.Before(f.Times[row])
			if first < minFollowers && 2*first < s.Len() {
				continue
			}
			e.startTarget(k, s, first, m.Reach)
			var path []float64
			for i := first; i < s.Len() && len(path) < steps; i++ {
				if err := e.standardError(k, s.Time(i), s.Row(i)[k]); !math.IsNaN(err) && (i == first || s.Time(i) > s.Time(i-1)) {
					path = append(path, err)
				}
			}
			paths = append(paths, path)
		}
		d := &m.Targets[k].Dependence
		if len(m.cycles) > 0 && m.cycles[0] <= maxPeriod {
			d.Period = m.cycles[0]
		}
		d.fit(paths, steps)
	})
}

// fit regresses the steps of paths on those before them.
func (d *Dependence) fit(paths [][]float64, steps int) {
	const (
		fewest  = 10 // errors to a regression
		penalty = 2  // errors' worth of evidence that a coefficient is 0
	)
	standardise(paths, steps)
	for g := 0; g <= group(steps); g++ {
		products, response := mat.NewSymDense(pathTerms, nil), mat.NewVecDense(pathTerms, nil)
		var squares, count float64
		for _, path := range paths {
			var memory pathMemory
			for i, score := range path {
				if i > 0 && group(i+1) == g {
					var seasonal float64
					if d.Period > 0 && i >= d.Period {
						seasonal = path[i-d.Period]
					}
					terms := memory.terms(seasonal)
					x := mat.NewVecDense(pathTerms, terms[:])
					products.SymRankOne(products, 1, x)
					response.AddScaledVec(response, score, x)
					squares, count = squares+score*score, count+1
				}
				memory.add(score, i+1)
			}
		}
		for j := range pathTerms {
			products.SetSym(j, j, products.At(j, j)+penalty)
		}
		var r stepRegression
		coefficients := mat.NewVecDense(pathTerms, r.Coefficients[:])
		if count < fewest || coefficients.SolveVec(products, response) != nil {
			return
		}
		left := squares - mat.Dot(coefficients, response) - penalty*mat.Dot(coefficients, coefficients)
		r.Noise = math.Sqrt(min(max(left/count, 1e-4), 1))
		d.Steps = append(d.Steps, r)
	}
}

// standardise gives each step of the paths a mean of 0 and a variance of 1.
func standardise(paths [][]float64, steps int) {
	var column []float64
	for i := range steps {
		column = column[:0]
		for _, path := range paths {
			if i < len(path) {
				column = append(column, path[i])
			}
		}
		mean, sd := stat.PopMeanStdDev(column, nil)
		for _, path := range paths {
			if i < len(path) {
				path[i] = (path[i] - mean) / (sd + 1e-9)
			}
		}
	}
}

// Paths draws the normal scores of many paths of one target, step by step. Each
// odd path mirrors the one before it, which steadies what is read from them.
type Paths struct {
	dependence *Dependence
	step       int
	memories   []pathMemory
	// cycle holds the scores of the last Period steps.
	cycle [][]float64
}

// NewPaths starts so many paths, an even number, of target k.
func (m *Model) NewPaths(k, paths int) *Paths {
	d := &m.Targets[k].Dependence
	return &Paths{dependence: d, memories: make([]pathMemory, paths), cycle: make([][]float64, d.Period)}
}

// Next sets each path's score at the next step. They are standard normal.
func (p *Paths) Next(scores []float64, rng *rand.Rand) {
	d, r := p.dependence, stepRegression{Noise: 1}
	if p.step++; p.step > 1 && len(d.Steps) > 0 {
		r = d.Steps[min(group(p.step), len(d.Steps)-1)]
	}
	var seasonal []float64
	if d.Period > 0 {
		seasonal = p.cycle[p.step%d.Period]
	}
	c := &r.Coefficients
	for i := 0; i < len(scores); i += 2 {
		m := &p.memories[i]
		score := r.Noise*rng.NormFloat64() + c[0]*m.last + c[1]*m.second + c[2]*m.running + c[3]*m.mean
		if seasonal != nil {
			score += c[4] * seasonal[i]
		}
		scores[i], scores[i+1] = score, -score
	}
	floats.Scale(math.Sqrt(float64(len(scores))/floats.Dot(scores, scores)), scores)
	for i := 0; i < len(scores); i += 2 {
		p.memories[i].add(scores[i], p.step)
	}
	if d.Period > 0 {
		p.cycle[p.step%d.Period] = append(seasonal[:0], scores...)
	}
}
