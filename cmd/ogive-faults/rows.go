//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
)

// rowKind is a sort of row that is costly to hold or to send. Each has x, and y near 3x.
type rowKind struct {
	name string
	rows int
	// extra appends the row's other members, each after a comma.
	extra func(row []byte, rng *rand.Rand) []byte
}

// wideRows have 400 more numbers.
func wideRows(rows int) rowKind {
	return rowKind{"wide", rows, func(row []byte, rng *rand.Rand) []byte {
		for j := range 400 {
			row = fmt.Appendf(row, `,"f%d":%.4f`, j, rng.Float64())
		}
		return row
	}}
}

// sparseRows have one of 1,900 tags.
func sparseRows(rows int) rowKind {
	return rowKind{"sparse", rows, func(row []byte, rng *rand.Rand) []byte { return fmt.Appendf(row, `,"tag%d":1`, rng.IntN(1900)) }}
}

// textRows have three texts of 1,000 bytes, no two alike.
func textRows(rows int) rowKind {
	return rowKind{"text", rows, func(row []byte, rng *rand.Rand) []byte {
		for j := range 3 {
			row = fmt.Appendf(row, `,"note%d":"t%0999x"`, j, rng.Uint64())
		}
		return row
	}}
}

// write makes a file of JSON Lines in the workspace, and returns its path.
func (k rowKind) write(w *workspace) (string, error) {
	file, err := os.Create(w.path(k.name + ".jsonl"))
	if err != nil {
		return "", err
	}
	out, rng := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 0))
	var row []byte
	for range k.rows {
		x := rng.Float64()
		row = k.extra(fmt.Appendf(row[:0], `{"x":%.4f,"y":%.4f`, x, 3*x+0.1*rng.NormFloat64()), rng)
		_, _ = out.Write(append(row, "}\n"...)) // Flush reports any error
	}
	return file.Name(), errors.Join(out.Flush(), file.Close())
}
