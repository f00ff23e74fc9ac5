// Package label turns the labels of a factor or of clusters, which are strings, into small integer codes.
//
// An [Index] gives each distinct label the next code, from 0. [Collect] builds one for a whole column of labels, on
// several goroutines. [Group] then sorts the rows by their codes, so that a pass can take one group at a time.
package label

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
)

// Unknown is the code of a label that is not in an index.
const Unknown = -1

// An Index numbers distinct labels. [Index.Code] takes a nil Index as an empty one.
//
// It is a hash table with linear probing. It is not a map, because hashing is most of the cost of a factor: an Index
// compares a short label as two words, and looks up many labels in stages, so that their cache misses overlap.
type Index struct {
	Labels []string // by code
	keys   []key    // by code
	slots  []slot   // a power of two in number, and at most half filled
}

// A slot of the table has a label's hash in its upper 32 bits, and 1 + its code in the lower. An empty slot is 0.
type slot uint64

func newSlot(hash uint64, code int32) slot { return slot(hash<<32 | uint64(code+1)) }
func (s slot) hash() uint64                { return uint64(s >> 32) }
func (s slot) code() int32                 { return int32(uint32(s)) - 1 }

// noHash is the hash of no label, since a hash has 32 bits.
const noHash = 1 << 32

// A key holds the whole of a short label, or the hash of a longer one.
type key struct {
	first, last uint64 // the label's first and last bytes, which may overlap
	length      int
}

// longestShort is the length of the longest label that its key holds whole.
const longestShort = 16

// The hashes differ between processes, so that no set of labels always collides. Codes do not depend on them.
var (
	seed  = maphash.MakeSeed()
	salts = [2]uint64{maphash.String(seed, "first"), maphash.String(seed, "last")}
)

// setKeys sets the key of each label, and its hash of 32 bits.
func setKeys(keys []key, hashes []uint64, labels []string) {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio, which spreads every bit into the upper half
	for i, l := range labels {
		k := key{length: len(l)}
		switch n := len(l); {
		case n > longestShort:
			k.first = maphash.String(seed, l)
		case n >= 8:
			k.first = binary.LittleEndian.Uint64([]byte(l[:8]))
			k.last = binary.LittleEndian.Uint64([]byte(l[n-8:]))
		case n >= 4:
			k.first = uint64(binary.LittleEndian.Uint32([]byte(l[:4])))
			k.last = uint64(binary.LittleEndian.Uint32([]byte(l[n-4:])))
		case n > 0:
			k.first = uint64(l[0]) | uint64(l[n/2])<<8 | uint64(l[n-1])<<16
		}
		hi, lo := bits.Mul64(k.first^salts[0], (k.last^salts[1])+uint64(k.length))
		keys[i] = k
		hashes[i] = ((hi ^ lo) * golden) >> 32
	}
}

// NewIndex numbers the labels in order, and keeps the first of any that are repeated.
func NewIndex(labels []string) *Index {
	x := &Index{slots: make([]slot, 8)}
	x.Add(make([]int32, len(labels)), labels)
	return x
}

// Code returns the code of one label, or Unknown.
func (x *Index) Code(label string) int {
	if x == nil {
		return Unknown
	}
	var keys [1]key
	var hashes [1]uint64
	setKeys(keys[:], hashes[:], []string{label})
	return int(x.lookUp(hashes[0], keys[0], label, false))
}

// Find sets the code of each of the labels, or Unknown.
func (x *Index) Find(codes []int32, labels []string) { x.lookUpAll(codes, labels, false) }

// Add sets the code of each of the labels, and gives a new code to each that had none.
func (x *Index) Add(codes []int32, labels []string) { x.lookUpAll(codes, labels, true) }

// FindAll is [Index.Find] for very many labels. It fails only if it is cancelled.
func (x *Index) FindAll(codes []int32, labels []string, watch check.Watch) error {
	return x.lookUpWatched(codes, labels, false, watch)
}

// CopyText copies the text of the labels, which may be parts of something large that the index should not keep alive.
// It returns x.
func (x *Index) CopyText() *Index {
	text := strings.Clone(strings.Join(x.Labels, ""))
	for k, l := range x.Labels {
		x.Labels[k] = text[:len(l)]
		text = text[len(l):]
	}
	return x
}

// watchedRows is how many rows are dealt with between two looks at a watch.
const watchedRows = 1 << 12

// lookUpWatched is [Index.lookUpAll], with a look at the watch now and then.
func (x *Index) lookUpWatched(codes []int32, labels []string, add bool, watch check.Watch) error {
	for from := 0; from < len(labels); from += watchedRows {
		if err := watch.Err(); err != nil {
			return err
		}
		x.lookUpAll(codes[from:], labels[from:min(from+watchedRows, len(labels))], add)
	}
	return nil
}

// lookUpAll sets the code of each label. A new label gets a new code if add is set, and otherwise Unknown.
// For a batch of labels at a time it finds the hashes, then fetches the slot at which each starts, and then compares.
func (x *Index) lookUpAll(codes []int32, all []string, add bool) {
	const batch = 64
	var keys [batch]key
	var hashes [batch]uint64
	var slots [batch]slot
	for from := 0; from < len(all); from += batch {
		labels := all[from:min(from+batch, len(all))]
		setKeys(keys[:], hashes[:], labels)
		for i, hash := range hashes[:len(labels)] {
			slots[i] = x.slots[hash&uint64(len(x.slots)-1)]
		}
		codes := codes[from:][:len(labels)]
		for i := range codes {
			code := slots[i].code()
			// Most labels are short and in their first slot. Sparing them the call saves a sixth of a prediction.
			if slots[i].hash() == hashes[i] && code >= 0 && keys[i].isShortAndEquals(&x.keys[code]) {
				codes[i] = code
			} else {
				codes[i] = x.lookUp(hashes[i], keys[i], labels[i], add)
			}
		}
	}
}

// isShortAndEquals reports whether the keys alone show their labels to be the same.
func (k *key) isShortAndEquals(o *key) bool {
	return k.length <= longestShort && k.first == o.first && k.last == o.last && k.length == o.length
}

// lookUp returns the code of a label. A new label gets a new code if add is set, and otherwise Unknown.
func (x *Index) lookUp(hash uint64, k key, label string, add bool) int32 {
	at := x.probe(hash, hash)
	for x.slots[at] != 0 {
		code := x.slots[at].code()
		if x.keys[code] == k && (k.length <= longestShort || x.Labels[code] == label) {
			return code
		}
		at = x.probe(hash, at+1)
	}
	if !add {
		return Unknown
	}
	code := int32(len(x.keys))
	x.Labels = append(x.Labels, label)
	x.keys = append(x.keys, k)
	x.slots[at] = newSlot(hash, code)
	if x.tooFull() {
		x.grow()
	}
	return code
}

// probe returns the first place in the table, from at on and wrapping round, that is empty or has the hash.
func (x *Index) probe(hash, at uint64) uint64 {
	mask := uint64(len(x.slots) - 1)
	at &= mask
	for x.slots[at].hash() != hash && x.slots[at] != 0 {
		at = (at + 1) & mask
	}
	return at
}

// tooFull reports whether the table must grow. A small table can afford to be nearly empty, which spares it collisions.
func (x *Index) tooFull() bool {
	const smallTable = 1 << 13 // slots
	if len(x.slots) < smallTable {
		return len(x.keys) > len(x.slots)/8
	}
	return len(x.keys) > len(x.slots)/2
}

// grow doubles the table.
func (x *Index) grow() {
	x.Labels = slices.Grow(x.Labels, len(x.Labels))
	x.keys = slices.Grow(x.keys, len(x.keys))
	old := x.slots
	x.slots = make([]slot, 2*len(old))
	for _, s := range old {
		if s != 0 {
			empty := x.probe(noHash, s.hash())
			x.slots[empty] = s
		}
	}
}
