package learn

import "errors"

// ErrDamaged reports a stored model whose parts do not fit together.
var ErrDamaged = errors.New("the model is damaged or was fitted on other features; fit it again")

// Finite reports whether no value is NaN or infinite.
func Finite(values ...float32) bool {
	for _, v := range values {
		if v-v != 0 {
			return false
		}
	}
	return true
}
