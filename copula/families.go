package copula

import (
	"slices"
	"sync"

	"github.com/ogive-project/ogive/copula/family"
)

// nus are the degrees of freedom that a Student t copula chooses among.
var nus = []float64{2.5, 4, 6, 10, 18}

// variant is a family with what a fit needs to know of it.
type variant struct {
	*family.Family
	fisher fisherTable
}

// allFamilies lists every family that a fit can choose. They are immutable, and
// their tables are worth building once.
var allFamilies = sync.OnceValue(func() (all []*variant) {
	add := func(kind family.Kind, rotation int, nu float64) {
		f, err := family.New(kind, rotation, nu)
		if err != nil {
			panic(err) // the arguments are constants
		}
		all = append(all, &variant{f, newFisherTable(f)})
	}
	for _, kind := range family.Kinds {
		switch {
		case kind == family.Student:
			for _, nu := range nus {
				add(kind, 0, nu)
			}
		case kind.Rotates():
			for _, rotation := range []int{0, 180, 90, 270} {
				add(kind, rotation, 0)
			}
		default:
			add(kind, 0, 0)
		}
	}
	return all
})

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

// nuCharge is what a family owes, in nats, for a ν that was picked with all the
// rows. Otherwise a t copula would often displace the Gaussian that it tends to.
func nuCharge(f *variant) float64 {
	if f.Kind() == family.Student {
		return 2
	}
	return 0
}

// twinCharge is what a family owes, in nats, for being a rotated stand-in for
// another that is on offer. Clayton's copula turned by 180° is all but Joe's, and
// the reverse. Hundreds of rows cannot tell such twins apart, so the unrotated
// one is served unless the other is clearly better.
func twinCharge(f *variant, tau float64, offered []*variant) float64 {
	twin, ok := map[family.Kind]family.Kind{family.Clayton: family.Joe, family.Joe: family.Clayton}[f.Kind()]
	if ok && f.RotationAt(tau) == 180 && slices.ContainsFunc(offered, func(g *variant) bool { return g.Kind() == twin }) {
		return strong
	}
	return 0
}
