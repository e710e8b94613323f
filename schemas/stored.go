package schemas

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/tinylib/msgp/msgp"
	"github.com/vmihailenco/msgpack/v5"
)

// Format names a stored format and the version that this build writes.
//
// A stored value is a MessagePack array of four: the name, the version, the
// content, and a CRC-32C of all the bytes before it, always as a uint32.
type Format struct {
	Name    string
	Version uint32
}

// ErrDamaged is wrapped by the error for a stored value that was cut short
// or altered.
var ErrDamaged = errors.New("damaged")

const (
	uint32Marker  = 0xce
	checksumBytes = 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (f Format) prefix() []byte { return msgp.AppendString(msgp.AppendArrayHeader(nil, 4), f.Name) }

func appendChecksum(b, of []byte) []byte {
	return binary.BigEndian.AppendUint32(append(b, uint32Marker), crc32.Checksum(of, castagnoli))
}

// Seal encodes content in the format.
func (f Format) Seal(content any) ([]byte, error) { return f.SealSized(content, 0) }

// SealSized is [Format.Seal] for content of about the given bytes. A buffer that
// has to grow takes three times the memory of a large value.
func (f Format) SealSized(content any, size int) ([]byte, error) {
	b, err := appendMsgpack(slices.Grow(msgp.AppendUint32(f.prefix(), f.Version), size), content)
	if err != nil {
		return nil, fmt.Errorf("encoding an %s: %w", f.Name, err)
	}
	return appendChecksum(b, b), nil
}

// Open checks what Seal wrote, and returns its version, which is at most the
// format's. The caller decodes the content as that version, and migrates it.
func (f Format) Open(b []byte) (Stored, error) {
	prefix := f.prefix()
	if !bytes.HasPrefix(b, prefix) {
		return Stored{}, fmt.Errorf("this is not an %s, or its start is %w", f.Name, ErrDamaged)
	}
	end := len(b) - checksumBytes
	if end < len(prefix) || !bytes.Equal(b[end:], appendChecksum(nil, b[:end])) {
		return Stored{}, fmt.Errorf("the %s is %w: its checksum is wrong", f.Name, ErrDamaged)
	}
	version, content, err := msgp.ReadUint32Bytes(b[len(prefix):end])
	switch {
	case err != nil || version == 0:
		return Stored{}, fmt.Errorf("the %s is %w: it has no version", f.Name, ErrDamaged)
	case version > f.Version:
		return Stored{}, fmt.Errorf("the %s has format version %d, and this ogive reads up to version %d; upgrade ogive", f.Name, version, f.Version)
	}
	return Stored{Format{f.Name, version}, content}, nil
}

// Decode opens a stored value whose versions can all be read into one type.
func (f Format) Decode(b []byte, content any) error {
	stored, err := f.Open(b)
	if err != nil {
		return err
	}
	return stored.Decode(content)
}

// Stored is a value whose checksum is right, in the format that it was written in.
type Stored struct {
	Format
	content []byte
}

// Decode reads the value into the type of its version.
func (s Stored) Decode(content any) error {
	if err := UnmarshalMsgpack(s.content, content); err != nil {
		return fmt.Errorf("the %s is %w: %v", s.Name, ErrDamaged, err)
	}
	return nil
}

// Packed is a slice of numbers that MessagePack stores as one run of
// little-endian bytes, which is smaller and far quicker than an array.
type Packed[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64] []T

// EncodeMsgpack implements [msgpack.CustomEncoder].
func (p Packed[T]) EncodeMsgpack(e *msgpack.Encoder) error {
	b, err := binary.Append(nil, binary.LittleEndian, []T(p))
	if err != nil {
		return err
	}
	return e.EncodeBytes(b)
}

// DecodeMsgpack implements [msgpack.CustomDecoder].
func (p *Packed[T]) DecodeMsgpack(d *msgpack.Decoder) error {
	b, err := d.DecodeBytes()
	if err != nil || len(b) == 0 {
		*p = nil
		return err
	}
	size := binary.Size(T(0))
	if len(b)%size != 0 {
		return fmt.Errorf("%d bytes do not hold numbers of %d bytes each", len(b), size)
	}
	*p = make(Packed[T], len(b)/size)
	_, err = binary.Decode(b, binary.LittleEndian, []T(*p))
	return err
}
