package batch_test

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogive-project/ogive/batch"
)

// loadAltered changes bytes of a snapshot, mends its checksum, and uses the
// model if it loads. Nothing may panic or hang.
func loadAltered(t *testing.T, k *kind, saved []byte, at uint32, patch []byte) (loaded bool) {
	b, end := slices.Clone(saved), len(saved)-5
	copy(b[int(at)%end:end], patch)
	binary.BigEndian.PutUint32(b[end+1:], crc32.Checksum(b[:end], crc32.MakeTable(crc32.Castagnoli)))
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%s with %x at %d: %v", k.name, patch, int(at)%end, cause)
		}
	}()
	m, err := batch.Load(b)
	if err != nil {
		return false
	}
	m.Describe()
	q := k.fullQuery()
	q.Rows = q.Rows[1:3]
	_, _ = m.Answer(q, nil, now) // the change may have renamed a field
	return true
}

func TestAlteredSnapshotsNeverPanic(t *testing.T) {
	eachKind(t, func(t *testing.T, k *kind, m *batch.Model) {
		saved, rng, refused := snapshotOf(t, m), rand.New(rand.NewPCG(1, 1)), 0
		for range 60 {
			// Most of a snapshot is weights, so favour its start, where the structure is.
			at := uint32(float64(len(saved)) * rng.Float64() * rng.Float64() * rng.Float64())
			if !loadAltered(t, k, saved, at, []byte{byte(rng.Uint32())}) {
				refused++
			}
		}
		if refused == 0 {
			t.Error("every altered snapshot was accepted")
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(uint8(0), uint32(40), []byte{0xdd, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, which uint8, at uint32, patch []byte) {
		k := kinds[int(which)%len(kinds)]
		loadAltered(t, k, snapshotOf(t, k.fitted(t)), at, patch)
	})
}
