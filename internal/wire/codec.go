package wire

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
)

// A Codec writes fields or reads them, so that one function can describe a format for both. To visit
// a field is to append its value when writing, and to fill it and check its range when reading.
//
// Like a bufio.Scanner, a Codec keeps its first error, which [Decode] returns. Writing cannot fail.
type Codec struct {
	data    []byte // what has been written, or what is left to read
	reading bool
	version int // of the data
	err     error
}

// Reading reports whether fields are being filled, and there has been no error so far.
func (c *Codec) Reading() bool { return c.reading && c.err == nil }

// OK reports whether there has been no error so far.
func (c *Codec) OK() bool { return c.err == nil }

// Since reports whether the data has the fields that came with the given version of the format.
func (c *Codec) Since(version int) bool { return c.version >= version }

// More reports whether optional fields follow, at a place where the data may end. When writing, they always do.
func (c *Codec) More() bool { return c.OK() && (!c.reading || len(c.data) > 0) }

// Require makes decoding fail unless ok, with an error that names what is bad. Every later field then reads as 0.
func (c *Codec) Require(ok bool, what string) {
	if !ok && c.Reading() {
		c.err = fmt.Errorf("%w: the data is damaged: bad %s", check.ErrFormat, what)
	}
}

// next consumes n bytes and returns them. After an error it returns zeros, enough for any number.
func (c *Codec) next(n int) []byte {
	c.Require(n <= len(c.data), "length")
	if c.err != nil {
		return make([]byte, min(n, 8))
	}
	b := c.data[:n]
	c.data = c.data[n:]
	return b
}

// Int visits an integer from least to most, which is saved in 32 bits.
func (c *Codec) Int(v *int, least, most int) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint32(c.data, uint32(*v))
		return
	}
	*v = int(int32(binary.LittleEndian.Uint32(c.next(4))))
	c.Require(least <= *v && *v <= most, "number")
	if c.err != nil {
		*v = 0
	}
}

// Enum visits a constant from 0 to last, which is saved in 32 bits.
func Enum[T ~uint8](c *Codec, v *T, last T) {
	n := int(*v)
	c.Int(&n, 0, int(last))
	if c.reading {
		*v = T(n)
	}
}

// Bool visits a bool, which is saved as 0 or 1 in 32 bits.
func (c *Codec) Bool(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	c.Int(&n, 0, 1)
	if c.reading {
		*v = n == 1
	}
}

// Word visits an integer of 64 bits.
func Word[T ~int64 | ~uint64](c *Codec, v *T) {
	if c.reading {
		*v = T(binary.LittleEndian.Uint64(c.next(8)))
	} else {
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(*v))
	}
}

// Count visits an integer of 0 or more, which is saved in 64 bits. One that an int cannot hold reads as math.MaxInt.
func (c *Codec) Count(v *int) {
	n := int64(*v)
	Word(c, &n)
	c.Require(n >= 0, "count")
	if c.Reading() {
		*v = int(min(n, math.MaxInt))
	}
}

// anyFloat visits a float64 of any value, NaN included.
func (c *Codec) anyFloat(v *float64) {
	if c.reading {
		*v = math.Float64frombits(binary.LittleEndian.Uint64(c.next(8)))
	} else {
		c.data = binary.LittleEndian.AppendUint64(c.data, math.Float64bits(*v))
	}
}

// Float visits a float64 whose magnitude is at most limit.
func (c *Codec) Float(v *float64, limit float64) {
	c.anyFloat(v)
	c.Require(math.Abs(*v) <= limit, "value")
}

// Finite visits a float64 that is neither NaN nor an infinity.
func (c *Codec) Finite(v *float64) { c.Float(v, math.MaxFloat64) }

// Num visits a finite double-double number.
func (c *Codec) Num(v *dd.Num) {
	c.Finite(&v.Hi)
	c.Finite(&v.Lo)
}

// Statistics visits some float64 fields that may have any value, NaN included.
func (c *Codec) Statistics(values ...*float64) {
	for _, v := range values {
		c.anyFloat(v)
	}
}

// Floats visits a slice of n float64s that may have any value, NaN included. The length is not saved.
func (c *Codec) Floats(list *[]float64, n int) { Array(c, list, n, c.anyFloat) }

// String visits a string, which is saved as its length and its bytes.
func (c *Codec) String(s *string) {
	n := len(*s)
	c.Int(&n, 0, math.MaxInt32)
	if c.reading {
		*s = string(c.next(n))
	} else {
		c.data = append(c.data, *s...)
	}
}

// List visits a slice of up to most items, which is saved as its length and then as an [Array].
func List[T any](c *Codec, list *[]T, most int, item func(*T)) {
	n := len(*list)
	c.Int(&n, 0, most)
	Array(c, list, n, item)
}

// Array visits a slice of n items, each by a call of item. The length is not saved.
// Each item must take at least four bytes, so that Array can refuse to allocate more than the data could fill.
func Array[T any](c *Codec, list *[]T, n int, item func(*T)) {
	const smallestItem = 4
	c.Require(n <= len(c.data)/smallestItem, "length")
	if c.Reading() && n > 0 {
		*list = make([]T, n)
	}
	for i := range *list {
		if !c.OK() {
			return
		}
		item(&(*list)[i])
	}
}
