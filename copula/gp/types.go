// Package gp fits sparse Gaussian process regressions.
package gp

type Scaler struct{}
type Regression struct{}
