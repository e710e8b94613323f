//go:build (!amd64 && !arm64) || purego

package kernel

var vectorProduct bool

func matMul4x16(c, a, b, bias *float32, m, k, n, rowStep, columnStep int) { panic(noAssembly) }
func matMul1x16(c, a, b, bias *float32, k, n, columnStep int)             { panic(noAssembly) }
