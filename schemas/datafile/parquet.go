package datafile

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ogive-project/ogive/schemas"
)

// julianEpoch is the Julian day of 1970-01-01, from which INT96 timestamps count.
const julianEpoch = 2440588

// parquetRows reads a Parquet file. A nested column has a dotted name, and a list is left out.
type parquetRows struct {
	groups  []parquet.RowGroup // yet to be begun
	reader  *parquet.GenericReader[any]
	end     int64 // the row at which reader's group ends
	columns []string
	leaves  []parquetLeaf // by the file's column index
	buffer  []parquet.Row
	ahead   []parquet.Row
	row     int
}

type parquetLeaf struct {
	column int
	cell   func(parquet.Value) cell // nil for a column that is left out
}

func newParquet(r io.ReaderAt, size int64, options *Options, rules *rules, note func(string, ...any)) (_ *parquetRows, err error) {
	defer damagedParquet(&err)
	file, err := parquet.OpenFile(r, size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
	if err != nil {
		return nil, err
	}
	p := &parquetRows{buffer: make([]parquet.Row, 256)}
	// The library fails on a row group with no rows, which pyarrow writes for an empty table.
	p.groups = slices.DeleteFunc(slices.Clone(file.RowGroups()), func(g parquet.RowGroup) bool { return g.NumRows() == 0 })
	// Its own types lose FLOAT16, which the file's list of leaves still has.
	elements := slices.DeleteFunc(slices.Clone(file.Metadata().Schema), func(e format.SchemaElement) bool { return !e.Type.Valid })
	arrowSchema, _ := file.Lookup("ARROW:schema")
	durations := arrowDurations(arrowSchema)
	var names schemas.Names
	for _, field := range file.Schema().Fields() {
		names = append(names, field.Name())
	}
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		p.leaves = append(p.leaves, parquetLeaf{})
		name, t := strings.Join(path, "."), leaf.Node.Type()
		if leaf.MaxRepetitionLevel > 0 {
			if !options.unused(name) {
				note("left out %.60q, which holds lists", name)
			}
			continue
		}
		convert := parquetCell(elements[leaf.ColumnIndex], t, rules)
		if ticks, ok := durations[name]; ok && rules.revised() {
			note("read the durations in %.60q as seconds", name)
			convert = func(v parquet.Value) cell { return cell{number: float64(v.Int64()) / ticks, kind: binaryNumber} }
		}
		if indexName.MatchString(name) {
			if name = keptIndex(name, holdsDates(t), slices.Concat(names, p.columns), options, rules); name == "" {
				continue
			}
		}
		p.leaves[leaf.ColumnIndex] = parquetLeaf{len(p.columns), convert}
		p.columns = append(p.columns, name)
	}
	return p, nil
}

// damagedParquet words the library's errors, and the panics it raises on some damaged files.
func damagedParquet(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil && *err != io.EOF {
		*err = fmt.Errorf("damaged Parquet file (%v); copy or export it again", *err)
	}
}

func (p *parquetRows) names() []string     { return p.columns }
func (p *parquetRows) decimalMarks() marks { return point }

func (p *parquetRows) next(cells []cell) (_ []cell, _ int, err error) {
	defer damagedParquet(&err)
	if int64(p.row) >= p.end && len(p.ahead) == 0 {
		if len(p.groups) == 0 {
			return cells, 0, io.EOF
		}
		p.reader, p.end, p.groups = parquet.NewGenericRowGroupReader[any](p.groups[0]), p.end+p.groups[0].NumRows(), p.groups[1:]
	}
	if len(p.ahead) == 0 {
		n, err := p.reader.ReadRows(p.buffer)
		switch {
		case err != nil && err != io.EOF:
			return cells, 0, err
		case n == 0:
			return cells, 0, io.ErrUnexpectedEOF
		}
		p.ahead = p.buffer[:n]
	}
	start := len(cells)
	cells = append(cells, make([]cell, len(p.columns))...)
	for _, v := range p.ahead[0] {
		if leaf := p.leaves[v.Column()]; leaf.cell != nil && !v.IsNull() {
			cells[start+leaf.column] = leaf.cell(v)
		}
	}
	p.ahead = p.ahead[1:]
	p.row++
	return cells, p.row, nil
}

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if lt := t.LogicalType(); lt != nil {
		return lt.Value
	}
	return nil
}

func holdsDates(t parquet.Type) bool {
	switch logicalType(t).(type) {
	case *format.TimestampType, *format.DateType:
		return true
	}
	return t.Kind() == parquet.Int96
}

// clockLayout is how a time of day is written.
const clockLayout = "15:04:05.999999999"

// parquetCell returns the conversion for one type of column.
func parquetCell(element format.SchemaElement, t parquet.Type, rules *rules) func(parquet.Value) cell {
	if _, half := element.LogicalType.Value.(*format.Float16Type); half && rules.revised() {
		return func(v parquet.Value) cell { return cell{number: float16(v.ByteArray()), kind: binaryNumber} }
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval && rules.revised() {
		return intervalCell
	}
	switch logical := logicalType(t).(type) {
	case *format.TimeType:
		if rules.revised() {
			return func(v parquet.Value) cell {
				return cell{text: time.Time{}.Add(time.Duration(v.Int64()) * logical.Unit.Value.Duration()).Format(clockLayout)}
			}
		}
	case *format.TimestampType:
		perSecond := int64(time.Second / logical.Unit.Value.Duration())
		return func(v parquet.Value) cell {
			return timeCell(time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)), logical.IsAdjustedToUTC)
		}
	case *format.DateType:
		return func(v parquet.Value) cell { return timeCell(time.Unix(int64(v.Int32())*86400, 0), false) }
	case *format.DecimalType:
		return func(v parquet.Value) cell {
			return cell{text: fmt.Sprintf("%de%d", unscaled(v), -logical.Scale), kind: plainText}
		}
	case *format.UUIDType:
		return func(v parquet.Value) cell { return cell{text: hex.EncodeToString(v.ByteArray()), kind: plainText} }
	case *format.IntType:
		if !logical.IsSigned {
			mask := uint64(math.MaxUint64) >> (64 - logical.BitWidth)
			return func(v parquet.Value) cell {
				return cell{text: strconv.FormatUint(v.Uint64()&mask, 10), kind: plainText}
			}
		}
	}
	return physicalCell
}

func physicalCell(v parquet.Value) cell {
	switch v.Kind() {
	case parquet.Double:
		return cell{number: v.Double(), kind: binaryNumber}
	case parquet.Int96:
		parts := v.Int96()
		return timeCell(time.Unix((int64(parts[2])-julianEpoch)*86400, int64(parts[1])<<32|int64(parts[0])), true)
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return cell{text: strings.TrimSpace(strings.ToValidUTF8(string(v.ByteArray()), "\uFFFD"))}
	}
	// A float32 goes through its shortest decimal, so that 0.1 is the 0.1 of a CSV file.
	return cell{text: v.String(), kind: plainText}
}

// intervalCell gives months, days and milliseconds as seconds. A month has 30 days, as in SQL.
func intervalCell(v parquet.Value) cell {
	part := func(k int) float64 { return float64(binary.LittleEndian.Uint32(v.ByteArray()[4*k:])) }
	return cell{number: (30*part(0)+part(1))*86400 + part(2)/1000, kind: binaryNumber}
}

// timeCell writes an instant, or a reading of a clock in no stated zone.
func timeCell(t time.Time, instant bool) cell {
	layout := schemas.LocalTime
	if instant {
		layout = time.RFC3339Nano
	}
	return cell{text: t.UTC().Format(layout), kind: plainText}
}

// unscaled returns a decimal's digits, which byte arrays hold in big-endian two's complement.
func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	b := v.ByteArray()
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// float16 decodes a little-endian IEEE 754 half.
func float16(b []byte) float64 {
	exponent, fraction := int(b[1]>>2&31), float64(b[1]&3)*256+float64(b[0])
	x := math.Ldexp(1024+fraction, exponent-25)
	switch exponent {
	case 0:
		x = math.Ldexp(fraction, -24)
	case 31:
		if x = math.Inf(1); fraction != 0 {
			x = math.NaN()
		}
	}
	if b[1] >= 0x80 {
		return -x
	}
	return x
}
