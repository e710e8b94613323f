//go:build !purego

package mixture

// constants are those of Kind.tail, in the order in which the assembly reads
// them, each once for every lane.
//
//lint:ignore U1000 only the assembly reads it
var constants = func() (table [24][lanes]float64) {
	for i, c := range [len(table)]float64{
		0.5, 32, lightReach, lightFactor, 4, heavyReach, 12, 3,
		1, 16, 136, 816, 3876, 15504, 54264, 170544, 490314, 1307504, 3268760, 7726160, 17383860, 37442160, 77558760, 155117520,
	} {
		table[i] = [lanes]float64{c, c, c, c}
	}
	return table
}()

//go:noescape
func sumAVX2(light, heavy []group, t float64) (below, above, density float64)
