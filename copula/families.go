package copula

import (
	"slices"
	"sync"

	"github.com/ogive-project/ogive/copula/family"
)

// nus are the degrees of freedom that a Student t copula chooses among, about a
// factor of 1.6 apart. A vine, whose errors add up over its edges, then tries the
// finerNus between them.
var (
	nus      = []float64{2.5, 4, 6, 10, 18}
	finerNus = []float64{3.2, 5, 7.7, 13, 30}
)

// variant is a family with what a fit needs to know of it.
type variant struct {
	*family.Family
	fisher fisherTable
}

// newVariant is for constant arguments, and panics if they are wrong.
func newVariant(kind family.Kind, rotation int, nu float64) *variant {
	f, err := family.New(kind, rotation, nu)
	if err != nil {
		panic(err)
	}
	return &variant{f, newFisherTable(f)}
}

func students(nus []float64) (all []*variant) {
	for _, nu := range nus {
		all = append(all, newVariant(family.Student, 0, nu))
	}
	return all
}

// allFamilies lists the families that a fit starts from. They are immutable, and
// their tables are worth building once.
var allFamilies = sync.OnceValue(func() (all []*variant) {
	for _, kind := range family.Kinds {
		switch {
		case kind == family.Student:
			all = append(all, students(nus)...)
		case kind.Rotates():
			for _, rotation := range []int{0, 180, 90, 270} {
				all = append(all, newVariant(kind, rotation, 0))
			}
		default:
			all = append(all, newVariant(kind, 0, 0))
		}
	}
	return all
})

var finerStudents = sync.OnceValue(func() []*variant { return students(finerNus) })

// findVariant returns the variant with the arguments of family.New, or nil if no
// fit would choose it.
func findVariant(kind family.Kind, rotation int, nu float64) *variant {
	among := allFamilies
	if slices.Contains(finerNus, nu) {
		among = finerStudents
	}
	for _, f := range among() {
		if f.Kind() == kind && f.Rotation() == rotation && f.Nu() == nu {
			return f
		}
	}
	return nil
}

// familiesOf returns the families of the given kinds, or all if there are none.
func familiesOf(kinds []family.Kind) []*variant {
	return slices.DeleteFunc(slices.Clone(allFamilies()), func(f *variant) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, f.Kind())
	})
}

// distinctOver drops each family that is the same as an earlier one for all τ
// from lo to hi. Four rotations are only two while τ keeps its sign.
func distinctOver(families []*variant, lo, hi float64) (kept []*variant) {
	for _, f := range families {
		same := func(g *variant) bool {
			return f.Kind() == g.Kind() && f.Nu() == g.Nu() && f.RotationAt(lo) == g.RotationAt(lo) && f.RotationAt(hi) == g.RotationAt(hi)
		}
		if !slices.ContainsFunc(kept, same) {
			kept = append(kept, f)
		}
	}
	return kept
}

// nuPenalty is the penalty, in nats, for a ν that was picked with all the
// rows. Otherwise a t copula would often displace the Gaussian that it tends to.
func nuPenalty(f *variant) float64 {
	if f.Kind() == family.Student {
		return 2
	}
	return 0
}

// twinPenalty is the penalty, in nats, for being a rotated stand-in for
// another that is on offer. Clayton's copula turned by 180° is all but Joe's, and
// the reverse. Hundreds of rows cannot tell such twins apart, so the unrotated
// one is served unless the other is clearly better.
func twinPenalty(f *variant, tau float64, offered []*variant) float64 {
	twin, ok := map[family.Kind]family.Kind{family.Clayton: family.Joe, family.Joe: family.Clayton}[f.Kind()]
	if ok && f.RotationAt(tau) == 180 && slices.ContainsFunc(offered, func(g *variant) bool { return g.Kind() == twin }) {
		return strong
	}
	return 0
}
