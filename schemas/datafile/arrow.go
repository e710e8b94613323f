package datafile

import (
	"encoding/base64"
	"encoding/binary"
	"math"
)

// Parquet has no type for a duration. pandas, Polars and R store one as a plain
// integer, and name its unit only in a copy of their Arrow schema, which is a
// FlatBuffer. These are the slots of Arrow's Message.fbs and Schema.fbs that lead there.
const (
	messageHeader = 2
	schemaFields  = 1
	fieldName     = 0
	fieldTypeTag  = 2
	fieldType     = 3
	fieldChildren = 5
	durationTag   = 18
	durationUnit  = 0 // seconds, milliseconds (the default), microseconds or nanoseconds
)

// arrowDurations returns the ticks in a second for each duration of an Arrow schema, by
// its dotted name. It panics on a damaged schema, as the Parquet library does.
func arrowDurations(encoded string) map[string]float64 {
	b, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(b) < 8 {
		return nil
	}
	if binary.LittleEndian.Uint32(b) == math.MaxUint32 { // a continuation marker
		b = b[4:]
	}
	f, durations, budget := flatBuffer(b[4:]), make(map[string]float64), len(b)
	var walk func(list int, prefix string)
	walk = func(list int, prefix string) {
		for k := 0; list != 0 && k < f.uint32(list) && budget > 0; k++ {
			budget -= 4 + len(prefix)/16 // so that fields which share their children end too
			field := f.follow(list + 4 + 4*k)
			text := f.child(field, fieldName)
			name := prefix + string(f[text+4:][:f.uint32(text)])
			if tag := f.slot(field, fieldTypeTag); tag != 0 && f[tag] == durationTag {
				durations[name] = 1000
				if unit := f.slot(f.child(field, fieldType), durationUnit); unit != 0 {
					durations[name] = math.Pow(1000, float64(f[unit]))
				}
			}
			walk(f.child(field, fieldChildren), name+".")
		}
	}
	walk(f.child(f.child(f.follow(0), messageHeader), schemaFields), "")
	return durations
}

// flatBuffer is read by position. Position 0 stands for something that is absent.
type flatBuffer []byte

func (f flatBuffer) uint32(at int) int { return int(binary.LittleEndian.Uint32(f[at:])) }
func (f flatBuffer) follow(at int) int { return at + f.uint32(at) }

// slot returns the position of a table's k-th field.
func (f flatBuffer) slot(table, k int) int {
	offsets := f[table-int(int32(f.uint32(table))):]
	if at := 4 + 2*k; at < int(binary.LittleEndian.Uint16(offsets)) && binary.LittleEndian.Uint16(offsets[at:]) != 0 {
		return table + int(binary.LittleEndian.Uint16(offsets[at:]))
	}
	return 0
}

// child returns the position of the table, list or string that a table's k-th field points to.
func (f flatBuffer) child(table, k int) int {
	if at := f.slot(table, k); at != 0 {
		return f.follow(at)
	}
	return 0
}
