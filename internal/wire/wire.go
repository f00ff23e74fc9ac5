// Package wire frames the module's binary formats: four letters, a version
// byte, little-endian fields, and the CRC-32 of all that.
package wire

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// Version is that of every format that is written. Each earlier one is still read.
const Version = 3

// A Codec writes fields or reads them, so that one function can describe a format for both.
type Codec struct {
	data    []byte
	reading bool
	version int
	err     error
}

// Encode returns the frame around the fields that describe visits.
func Encode(magic string, describe func(*Codec)) []byte {
	c := &Codec{data: append([]byte(magic), Version), version: Version}
	describe(c)
	return binary.LittleEndian.AppendUint32(c.data, crc32.ChecksumIEEE(c.data))
}

// Decode checks the frame, and fills the fields that describe visits.
func Decode(data []byte, magic string, describe func(*Codec)) error {
	head, end := len(magic)+1, len(data)-crc32.Size
	switch {
	case end < head:
		return fmt.Errorf("%w: the data is cut short", check.ErrFormat)
	case string(data[:len(magic)]) != magic:
		return fmt.Errorf("%w: the data was saved from another type: it begins with %q, not %q", check.ErrFormat, data[:len(magic)], magic)
	case data[head-1] > Version:
		return newer(int(data[head-1]))
	case crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]):
		return fmt.Errorf("%w: the data is damaged: its checksum is wrong", check.ErrFormat)
	}
	c := &Codec{data: data[head:end], reading: true, version: int(data[head-1])}
	c.Require(c.version > 0, "version")
	describe(c)
	c.Require(len(c.data) == 0, "length")
	return c.err
}

// newer reports a version that is not known yet.
func newer(version int) error {
	return fmt.Errorf("%w: the data has format version %d, and this lsq reads up to %d; upgrade lsq", check.ErrFormat, version, Version)
}

// Reading reports whether fields are being filled, and all is well so far.
func (c *Codec) Reading() bool { return c.reading && c.err == nil }

// Since reports whether the data has the fields that came with that version.
func (c *Codec) Since(version int) bool { return c.version >= version }

// More reports whether there are fields after this place, where they may end. Writing always has them.
func (c *Codec) More() bool { return c.OK() && (!c.reading || len(c.data) > 0) }

// OK reports whether all is well so far.
func (c *Codec) OK() bool { return c.err == nil }

// Require makes decoding fail unless ok. Every later field then reads as 0.
func (c *Codec) Require(ok bool, what string) {
	if !ok && c.Reading() {
		c.err = fmt.Errorf("%w: the data is damaged: bad %s", check.ErrFormat, what)
	}
}

func (c *Codec) next(n int) []byte {
	c.Require(n <= len(c.data), "length")
	if c.err != nil {
		return make([]byte, min(n, 8))
	}
	b := c.data[:n]
	c.data = c.data[n:]
	return b
}

// Int is a field of 32 bits, from least to most.
func (c *Codec) Int(v *int, least, most int) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint32(c.data, uint32(*v))
		return
	}
	*v = int(int32(binary.LittleEndian.Uint32(c.next(4))))
	if c.Require(least <= *v && *v <= most, "number"); c.err != nil {
		*v = 0
	}
}

// Enum is an Int from 0 to last.
func Enum[T ~uint8](c *Codec, v *T, last T) {
	n := int(*v)
	c.Int(&n, 0, int(last))
	if c.reading {
		*v = T(n)
	}
}

// Word is a field of 64 bits.
func Word[T ~int64 | ~uint64](c *Codec, v *T) {
	if c.reading {
		*v = T(binary.LittleEndian.Uint64(c.next(8)))
	} else {
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(*v))
	}
}

// Count is a Word of 0 or more. Where an int cannot hold it, it is the largest that one can.
func (c *Codec) Count(v *int) {
	n := int64(*v)
	Word(c, &n)
	if c.Require(n >= 0, "count"); c.Reading() {
		*v = int(min(n, math.MaxInt))
	}
}

// Bool is an Int of 0 or 1.
func (c *Codec) Bool(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	if c.Int(&n, 0, 1); c.reading {
		*v = n == 1
	}
}

// Float is a field of 64 bits, with a magnitude of at most limit.
func (c *Codec) Float(v *float64, limit float64) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint64(c.data, math.Float64bits(*v))
		return
	}
	*v = math.Float64frombits(binary.LittleEndian.Uint64(c.next(8)))
	c.Require(math.Abs(*v) <= limit, "value")
}

// Finite is a Float of any finite value.
func (c *Codec) Finite(v *float64) { c.Float(v, math.MaxFloat64) }

// Num is two of those.
func (c *Codec) Num(v *dd.Num) {
	c.Finite(&v.Hi)
	c.Finite(&v.Lo)
}

// Statistics are Floats that may have any value, NaN included.
func (c *Codec) Statistics(values ...*float64) {
	for _, v := range values {
		if c.reading {
			*v = math.Float64frombits(binary.LittleEndian.Uint64(c.next(8)))
		} else {
			c.Float(v, 0)
		}
	}
}

// Floats is an Array of those.
func (c *Codec) Floats(list *[]float64, n int) {
	Array(c, list, n, func(v *float64) { c.Statistics(v) })
}

// String is a length, and that many bytes.
func (c *Codec) String(s *string) {
	n := len(*s)
	if c.Int(&n, 0, math.MaxInt32); c.reading {
		*s = string(c.next(n))
	} else {
		c.data = append(c.data, *s...)
	}
}

// List is a count of at most most, and that many items.
func List[T any](c *Codec, list *[]T, most int, item func(*T)) {
	n := len(*list)
	c.Int(&n, 0, most)
	Array(c, list, n, item)
}

// Array is n items, of at least four bytes each. It allocates only for what the data can hold.
func Array[T any](c *Codec, list *[]T, n int, item func(*T)) {
	if c.Require(n <= len(c.data)/4, "length"); c.Reading() && n > 0 {
		*list = make([]T, n)
	}
	for i := 0; i < len(*list) && c.OK(); i++ {
		item(&(*list)[i])
	}
}
