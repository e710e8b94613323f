// Package family holds the bivariate copula families: Gaussian, Student t,
// Clayton, Gumbel, Frank and Joe, with their rotations.
//
// A member of a family is named by its Kendall's τ, which may have either
// sign. Conventions for rotations and h-functions are those of vinecopulib.
//
// Methods work on slices, a block at a time, and do not allocate. Their tau
// holds either one value a point, or a single value for all points.
package family

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Kind names a family before rotation.
type Kind uint8

// The kinds.
const (
	Gaussian Kind = iota
	Student
	Clayton
	Gumbel
	Frank
	Joe
)

// Kinds lists every kind.
var Kinds = []Kind{Gaussian, Student, Clayton, Gumbel, Frank, Joe}

var kindNames = []string{"gaussian", "t", "clayton", "gumbel", "frank", "joe"}

// String returns the name that ParseKind reads.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kindNames[k]
}

// ParseKind returns the kind with the given name.
func ParseKind(name string) (Kind, error) {
	i := slices.Index(kindNames, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown copula family %q: use one of %s", name, strings.Join(kindNames, ", "))
	}
	return Kind(i), nil
}

// Rotates reports whether the kind treats its tails differently, so that its
// rotations are distinct families.
func (k Kind) Rotates() bool { return k == Clayton || k == Gumbel || k == Joe }

// elliptical kinds work on normal scores; the others on probabilities.
func (k Kind) elliptical() bool { return k == Gaussian || k == Student }

const (
	// MaxTau is the strongest dependence: a larger |τ| is treated as this one.
	MaxTau = 0.999
	// MinNu and MaxNu bound the Student t's degrees of freedom.
	MinNu, MaxNu = 2, 300
)

// kernel is one kind's formulas, unrotated and for τ ≥ 0. Every kind is
// exchangeable, so one h-function serves for both.
type kernel interface {
	// parameter returns θ and dθ/dτ.
	parameter(tau float64) (theta, slope float64)
	tau(theta float64) float64
	tails(theta float64) Tails
	// logDensity fills out.LogDensity. If out.DTau is not nil it also fills
	// the derivatives, with that in θ standing in DTau.
	logDensity(b *block, out Scores)
	// h returns P(V ≤ b.v | U = b.u), in the form that the kernel reads.
	h(b *block) side
	// inverseH returns the v at which h is b.v.
	inverseH(b *block) side
}

// Family is a kind with its rotation and, for the Student t, its degrees of
// freedom. It is immutable and safe for concurrent use.
type Family struct {
	kind       Kind
	rotation   int
	nu         float64
	kernel     kernel
	transposed bool
}

// New returns a family. The rotation is 0, 90, 180 or 270 degrees for a kind
// that Rotates, and otherwise 0. Only Student reads nu; it builds tables, which
// takes about a millisecond.
func New(kind Kind, rotation int, nu float64) (*Family, error) {
	if rotation != 0 && (!kind.Rotates() || rotation != 90 && rotation != 180 && rotation != 270) {
		return nil, fmt.Errorf("the %v copula has no rotation of %d degrees", kind, rotation)
	}
	f := &Family{kind: kind, rotation: rotation}
	switch kind {
	case Gaussian:
		f.kernel = gaussian{}
	case Student:
		if !(nu >= MinNu && nu <= MaxNu) {
			return nil, fmt.Errorf("the t copula needs %d to %d degrees of freedom, not %g", MinNu, MaxNu, nu)
		}
		f.nu, f.kernel = nu, newStudent(nu)
	case Clayton:
		f.kernel = clayton{}
	case Gumbel:
		f.kernel = gumbel{}
	case Frank:
		f.kernel = frank{frankShape()}
	case Joe:
		f.kernel = joe{joeShape()}
	default:
		return nil, fmt.Errorf("unknown copula family: %v", kind)
	}
	return f, nil
}

// Kind returns the family's kind.
func (f *Family) Kind() Kind { return f.kind }

// Rotation returns the rotation given to New.
func (f *Family) Rotation() int { return f.rotation }

// Nu returns the Student t's degrees of freedom, or 0 for another kind.
func (f *Family) Nu() float64 { return f.nu }

// Theta returns the usual parameter at τ: the correlation for Gaussian and
// Student. It is positive under every rotation of a kind that Rotates, and has
// the sign of τ for the others.
func (f *Family) Theta(tau float64) float64 {
	theta, _ := f.kernel.parameter(strength(tau))
	if f.kind.Rotates() {
		return theta
	}
	return math.Copysign(theta, tau)
}

// Tau returns Kendall's τ at the usual parameter. It inverts Theta.
func (f *Family) Tau(theta float64) float64 {
	tau := f.kernel.tau(math.Abs(theta))
	if theta < 0 || f.rotation%180 != 0 {
		return -tau
	}
	return tau
}

func strength(tau float64) float64 { return min(math.Abs(tau), MaxTau) }

// Tails holds the coefficients of tail dependence: the limiting probability
// that one variable is extreme given that the other is. Tails[i][j] is the
// corner where the first tends to i and the second to j.
type Tails [2][2]float64
