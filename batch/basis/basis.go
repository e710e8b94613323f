// Package basis holds the orthonormal bases of [0, 1] in which a density is
// expanded: cosine, fourier, legendre and haar, and any that a program registers.
package basis

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"sync"
)

// A Basis fills phi with the values at u in [0, 1] of its first len(phi)
// functions, at least one. The first is the constant 1, and together they are
// orthonormal: ∫ φ_j φ_k du is 1 if j = k, and otherwise 0.
//
// A basis has no fitted state, so a stored model holds only its name.
type Basis func(u float64, phi []float64)

var registry = struct {
	sync.RWMutex
	bases map[string]Basis
}{bases: map[string]Basis{"cosine": Cosine, "fourier": Fourier, "legendre": Legendre, "haar": Haar}}

// Register makes a basis available under a name, to specs and to stored
// models. Call it from an init function. It panics if the name is taken.
func Register(name string, basis Basis) {
	registry.Lock()
	defer registry.Unlock()
	if _, taken := registry.bases[name]; taken || name == "" || name == "auto" {
		panic(fmt.Sprintf("basis: the name %q is taken", name))
	}
	registry.bases[name] = basis
}

// Lookup returns the basis registered under name.
func Lookup(name string) (Basis, error) {
	registry.RLock()
	defer registry.RUnlock()
	basis, ok := registry.bases[name]
	if !ok {
		return nil, fmt.Errorf("unknown basis %q: use one of %q, or add yours with basis.Register",
			name, slices.Sorted(maps.Keys(registry.bases)))
	}
	return basis, nil
}

// Cosine is 1, then √2 cos(πju).
func Cosine(u float64, phi []float64) {
	phi[0] = 1
	c := math.Cos(math.Pi * u)
	before, now := math.Sqrt2, math.Sqrt2*c
	for j := 1; j < len(phi); j++ {
		phi[j] = now
		before, now = now, 2*c*now-before
	}
}

// Fourier is 1, then √2 sin(2πku) and √2 cos(2πku) in turn. It suits targets
// that wrap around, such as angles.
func Fourier(u float64, phi []float64) {
	phi[0] = 1
	sin, cos := math.Sincos(2 * math.Pi * u)
	turn, z := complex(cos, sin), complex(math.Sqrt2, 0)
	for j := 1; j < len(phi); j++ {
		if j%2 == 1 {
			z *= turn
			phi[j] = imag(z)
		} else {
			phi[j] = real(z)
		}
	}
}

// Legendre is √(2j+1) P_j(2u − 1). It resolves the ends more finely than the middle.
func Legendre(u float64, phi []float64) {
	x := 2*u - 1
	before, now := 0.0, 1.0
	for j := range phi {
		n := float64(j)
		phi[j] = math.Sqrt(2*n+1) * now
		before, now = now, ((2*n+1)*x*now-n*before)/(n+1)
	}
}

// Haar is 1, then the Haar wavelets from coarse to fine. It suits densities with jumps.
func Haar(u float64, phi []float64) {
	clear(phi)
	phi[0] = 1
	for level := range bits.Len(uint(len(phi) - 1)) {
		count := 1 << level
		half := min(int(u*float64(2*count)), 2*count-1)
		if j := count + half/2; j < len(phi) {
			phi[j] = math.Sqrt(float64(count)) * float64(1-2*(half%2))
		}
	}
}
