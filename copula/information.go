package copula

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/internal/linalg"
)

// A row's likelihood depends on the parameters through five quantities: for each
// margin log σ and the mean in units of σ, and then τ.
const (
	quantities  = 5
	tauQuantity = 4
)

// fisherTable holds one row's expected information on the quantities, at evenly
// spaced values of atanh τ. An entry is computed when it is first needed.
//
// The outer product of the observed scores would need no table. But it all but
// vanishes for a row that the fit can bend to meet, where the curvature does not.
type fisherTable [2*fisherHalf + 1]func() linalg.Matrix

const (
	// fisherStep is the spacing of the table in atanh τ.
	fisherStep = 0.2
	// fisherHalf is how many steps reach family.MaxTau.
	fisherHalf = 19
)

func newFisherTable(f *family.Family) (table fisherTable) {
	for node := range table {
		tau := math.Tanh(float64(node-fisherHalf) * fisherStep)
		table[node] = sync.OnceValue(func() linalg.Matrix { return expectedInformation(f, tau) })
	}
	return table
}

// expectedInformation integrates the scores' outer product over a Fibonacci lattice.
func expectedInformation(f *family.Family, tau float64) linalg.Matrix {
	const points, stride = 610, 377 // consecutive Fibonacci numbers
	u, v := make([]family.Prob, points), make([]family.Prob, points)
	for i := range u {
		u[i], v[i] = family.At((float64(i)+0.5)/points), family.At((float64((i*stride+points/3)%points)+0.5)/points)
	}
	f.InvH1(v, []float64{tau}, u, v)
	z, scores := linalg.New(2, points), linalg.New(quantities, points)
	for i := range u {
		z.Row(0)[i], z.Row(1)[i] = u[i].Score(), v[i].Score()
	}
	out := family.Scores{LogDensity: scores.Row(0), DTau: scores.Row(tauQuantity), DZ1: scores.Row(1), DZ2: scores.Row(3)}
	f.Score(out, []float64{tau}, z.Row(0), z.Row(1))
	for k := range 2 {
		byNoise, byMean := scores.Row(2*k), scores.Row(2*k+1)
		for i, z := range z.Row(k) {
			byMean[i] = z - byMean[i]
			byNoise[i] = byMean[i]*z - 1
		}
	}
	information := scores.Gram()
	floats.Scale(1.0/points, information.Data)
	return information
}

// at sets dst to the information at τ times a weight.
func (t *fisherTable) at(dst []float64, tau, weight float64) {
	place := min(max(math.Atanh(tau)/fisherStep+fisherHalf, 0), 2*fisherHalf)
	node := min(int(place), 2*fisherHalf-1)
	share := place - float64(node)
	floats.ScaleTo(dst, weight*(1-share), t[node]().Data)
	floats.AddScaled(dst, weight*share, t[node+1]().Data)
}

// information returns the posterior's approximate precision at q, which must
// have a finite density, and the prior's part of it.
func (m *model) information(q []float64) (whole, prior linalg.Matrix) {
	m.set(q)
	whole, prior = linalg.New(len(q), len(q)), linalg.New(len(q), len(q))
	// Each parameter moves one quantity; those of quantity a begin at starts[a].
	starts := [quantities + 1]int{tauQuantity: m.calibrationAt, quantities: len(q)}
	for k, g := range m.margins {
		starts[2*k], starts[2*k+1] = g.at, g.at+1
	}
	slopes, weighted := linalg.New(len(q), panelRows), linalg.New(len(q), panelRows)
	byRow := linalg.New(panelRows, quantities*quantities)
	m.panels(func(from, to int) {
		tau := m.calibration.evaluate(from, to)
		for i, w := range m.weights[from:to] {
			m.family.fisher.at(byRow.Row(i), tau[min(i, len(tau)-1)], w)
		}
		entries, panel := byRow.T(), slopes.ColRange(0, to-from)
		m.differentiate(panel, from, to)
		for a := range quantities {
			for b := range a + 1 {
				for j := starts[b]; j < starts[b+1] && starts[a] < starts[a+1]; j++ {
					floats.MulTo(weighted.Row(j), slopes.Row(j), entries.Row(a*quantities+b))
				}
			}
			for j := starts[a]; j < starts[a+1]; j++ {
				weighted.RowRange(0, j+1).ColRange(0, to-from).AddVec(whole.Row(j), panel.Row(j))
			}
		}
	})
	whole.Mirror()
	for _, g := range m.margins {
		prior.Row(g.at)[g.at] = marginNoisePrior.Precision()
		g.addInformation(prior.Corner(g.at+1, g.size()))
	}
	m.calibration.addInformation(prior.Corner(m.calibrationAt, m.calibration.size()), q[m.calibrationAt:])
	floats.Add(whole.Data, prior.Data)
	return whole, prior
}

// differentiate sets each row of dst to the derivative, in one parameter, of the
// quantity that it moves, at the panel whose τ was last evaluated.
func (m *model) differentiate(dst linalg.Matrix, from, to int) {
	m.calibration.differentiate(dst.RowRange(m.calibrationAt, dst.Rows), from, to)
	for k, g := range m.margins {
		clear(dst.Row(g.at))
		floats.AddConst(1, dst.Row(g.at))
		g.differentiate(dst.RowRange(g.at+1, g.at+1+g.size()), m.values[k].ColRange(from, to), math.Exp(-g.logNoise))
	}
}
