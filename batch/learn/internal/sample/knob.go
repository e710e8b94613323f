package sample

import (
	"os"
	"strconv"
)

// Knobs overrides defaults while they are being tuned.
var Knobs = map[string]float64{}

// K returns a default.
func K(name string, v float64) float64 {
	if k, ok := Knobs[name]; ok {
		return k
	}
	if s := os.Getenv(name); s != "" {
		v, _ = strconv.ParseFloat(s, 64)
	}
	return v
}
