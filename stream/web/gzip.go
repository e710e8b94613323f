package web

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
)

// In a storm, most of what an event stream costs is copying events to its socket. So
// a long run of events is deflated once, and spliced into every stream that takes gzip.

// acceptsGzip reports whether a request names gzip, with a weight above 0 or none.
func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(strings.ToLower(strings.Join(r.Header.Values("Accept-Encoding"), ",")), ",") {
		if name, weight, weighted := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q="); name == "gzip" {
			q, _ := strconv.ParseFloat(weight, 64)
			return !weighted || q > 0
		}
	}
	return false
}

// deflated is a text as blocks that refer to nothing before them and end on a byte,
// so they fit anywhere in a gzip stream.
type deflated struct {
	blocks []byte
	size   int
	// crc is the text's checksum, and shift the factor by which the text multiplies
	// the checksum of what comes before it.
	crc, shift uint32
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// polynomialOne is 1, in the reversed order of bits that CRC-32 has.
const polynomialOne = 1 << 31

func deflate(text []byte) *deflated {
	w, blocks := deflaters.Get().(*flate.Writer), new(bytes.Buffer)
	defer deflaters.Put(w)
	w.Reset(blocks)
	w.Write(text) // a buffer takes everything
	w.Flush()
	crc := crc32.ChecksumIEEE(text)
	return &deflated{blocks.Bytes(), len(text), crc, crc ^ crc32.Update(polynomialOne, crc32.IEEETable, text)}
}

// multiplyCRC multiplies two polynomials modulo that of CRC-32.
func multiplyCRC(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		if a&polynomialOne != 0 {
			product ^= b
		}
		b = b>>1 ^ b&1*crc32.IEEE
	}
	return product
}

// gzipStream writes one gzip member (RFC 1952), since browsers read no second one.
// Errors stay in the bufio.Writer.
type gzipStream struct{ crc, size uint32 }

func (*gzipStream) begin(out *bufio.Writer) {
	out.WriteString("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff")
}

// store writes a text without compressing it.
func (z *gzipStream) store(out *bufio.Writer, text []byte) (err error) {
	for block := range slices.Chunk(text, math.MaxUint16) {
		n := uint16(len(block))
		out.Write([]byte{0, byte(n), byte(n >> 8), ^byte(n), ^byte(n >> 8)})
		_, err = out.Write(block)
	}
	z.crc, z.size = crc32.Update(z.crc, crc32.IEEETable, text), z.size+uint32(len(text))
	return err
}

func (z *gzipStream) splice(out *bufio.Writer, d *deflated) {
	out.Write(d.blocks)
	z.crc, z.size = multiplyCRC(z.crc, d.shift)^d.crc, z.size+uint32(d.size)
}

// flush writes the empty block at which some readers hand over what they have decoded.
func (*gzipStream) flush(out *bufio.Writer) { out.WriteString("\x00\x00\x00\xff\xff") }

func (z *gzipStream) end(out *bufio.Writer) {
	const lastBlock = "\x01\x00\x00\xff\xff"
	out.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte(lastBlock), z.crc), z.size))
}
