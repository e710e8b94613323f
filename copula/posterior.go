package copula

import (
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/copula/gp"
)

// Posterior is a fitted model. It is plain data, for any encoder to store;
// call Validate after decoding one. It may be shared, and is never changed.
type Posterior struct {
	Names  []string
	Scaler gp.Scaler
	Family family.Kind
	// Rotation and Nu complete the arguments of family.New.
	Rotation int
	Nu       float64
	Draws    Draws
	// Margins has one entry a target, or none if the margins were given.
	Margins []gp.Regression
	Report  Report
}
