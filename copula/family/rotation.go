package family

// RotationAt returns the rotation in force at τ. Rotations of 0 and 180 degrees
// have positive τ, and those of 90 and 270 negative; where τ has the other
// sign, the family turns by a further 90 degrees. It is 0 for a kind that
// looks the same under rotation.
func (f *Family) RotationAt(tau float64) int {
	if !f.kind.Rotates() {
		return 0
	}
	return 90 * f.quarters(tau)
}

func (f *Family) quarters(tau float64) int {
	q := f.rotation / 90
	if q%2 == 0 && tau < 0 || q%2 == 1 && tau > 0 {
		return (q + 1) % 4
	}
	return q
}

// reflection says, as 0 or 1, whether u and v are each replaced by their
// complement on the way to and from the kernel.
type reflection struct{ u, v uint8 }

var reflections = [4]reflection{{0, 0}, {1, 0}, {1, 1}, {0, 1}}

func (f *Family) reflectionAt(tau float64) reflection {
	r := reflections[f.quarters(tau)]
	if f.transposed {
		return reflection{r.v, r.u}
	}
	return r
}

// Transposed returns the family with its two variables exchanged.
func (f *Family) Transposed() *Family {
	t := *f
	t.transposed = !t.transposed
	return &t
}

func reflect(p Prob, flip uint8) Prob {
	if flip != 0 {
		return p.Complement()
	}
	return p
}

// sign is what a reflection does to a normal score.
func sign(flip uint8) float64 { return signs[flip&1] }

var signs = [2]float64{1, -1}

// Tails returns the tail dependence in the four corners at τ.
func (f *Family) Tails(tau float64) Tails {
	theta, _ := f.kernel.parameter(strength(tau))
	t, r := f.kernel.tails(theta), f.reflectionAt(tau)
	return Tails{
		{t[r.u][r.v], t[r.u][1-r.v]},
		{t[1-r.u][r.v], t[1-r.u][1-r.v]},
	}
}
