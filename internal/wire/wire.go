// Package wire saves and loads the module's fits and sums.
//
// Every binary format has the same frame: four letters that name the type (the
// magic), a version byte, little-endian fields, and the CRC-32 of all that. A
// type lists its fields once, in a function that visits each with a [Codec].
// [Encode] and [Decode] both run that function, so they cannot disagree.
//
// The JSON of a fit is a readable [Heading] with the binary form beside it. A
// struct of plain numbers is saved as ordinary JSON, by [MarshalPlain].
package wire

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/lsq/lsq/internal/check"
)

// Version is the version of every format that is written. Each earlier one is still read.
const Version = 3

// Encode returns the fields that describe visits, in their frame.
func Encode(magic string, describe func(*Codec)) []byte {
	c := &Codec{data: append([]byte(magic), Version), version: Version}
	describe(c)
	return binary.LittleEndian.AppendUint32(c.data, crc32.ChecksumIEEE(c.data))
}

// Decode checks the frame, and fills the fields that describe visits.
func Decode(data []byte, magic string, describe func(*Codec)) error {
	start, end := len(magic)+1, len(data)-crc32.Size // of the fields
	if end < start {
		return fmt.Errorf("%w: the data is cut short", check.ErrFormat)
	}
	version := int(data[len(magic)])
	switch {
	case string(data[:len(magic)]) != magic:
		return fmt.Errorf("%w: the data was saved from another type: it begins with %q, not %q",
			check.ErrFormat, data[:len(magic)], magic)
	case version > Version:
		return newerVersionError(version)
	case crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]):
		return fmt.Errorf("%w: the data is damaged: its checksum is wrong", check.ErrFormat)
	}
	c := &Codec{data: data[start:end], reading: true, version: version}
	c.Require(version > 0, "version")
	describe(c)
	c.Require(len(c.data) == 0, "length")
	return c.err
}

// newerVersionError returns the error for data that a later release has saved.
func newerVersionError(version int) error {
	return fmt.Errorf("%w: the data has format version %d, and this lsq reads up to %d; upgrade lsq",
		check.ErrFormat, version, Version)
}
