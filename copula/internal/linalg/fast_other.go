//go:build !amd64 || purego

package linalg

func (m Matrix) addVecFast(dst, x []float64) int  { return 0 }
func (m Matrix) addVecTFast(dst, x []float64) int { return 0 }
