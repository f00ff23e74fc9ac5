// Package label turns the labels of a factor or of clusters into codes, and puts rows in the order of their codes.
package label

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"runtime"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/parallel"
)

// Unknown is the code of a label that is not in an index.
const Unknown = -1

// An Index numbers distinct labels. A nil one has none. It is not a map, because hashing is most of the cost of a factor:
// it compares a short label as two words, and takes many labels in stages, so that their cache misses overlap.
type Index struct {
	Labels []string
	keys   []key    // of those
	slots  []uint64 // a hash above, and 1 + its code below; at most half are filled
}

// A key holds a label of up to 16 bytes, or the hash of a longer one.
type key struct {
	first, last uint64
	length      int
}

const longest = 16

var (
	seed  = maphash.MakeSeed()
	salts = [2]uint64{maphash.String(seed, "first"), maphash.String(seed, "last")}
)

// setKeys also sets their hashes, which have 32 bits.
func setKeys(keys []key, hashes []uint64, labels []string) {
	for i, l := range labels {
		k := key{length: len(l)}
		switch n := len(l); {
		case n > longest:
			k.first = maphash.String(seed, l)
		case n >= 8:
			k.first, k.last = binary.LittleEndian.Uint64([]byte(l[:8])), binary.LittleEndian.Uint64([]byte(l[n-8:]))
		case n >= 4:
			k.first, k.last = uint64(binary.LittleEndian.Uint32([]byte(l[:4]))), uint64(binary.LittleEndian.Uint32([]byte(l[n-4:])))
		case n > 0:
			k.first = uint64(l[0]) | uint64(l[n/2])<<8 | uint64(l[n-1])<<16
		}
		hi, lo := bits.Mul64(k.first^salts[0], k.last^salts[1]+uint64(k.length))
		keys[i], hashes[i] = k, (hi^lo)*0x9e3779b97f4a7c15>>32
	}
}

// NewIndex numbers the labels in order, and keeps the first of any that are repeated.
func NewIndex(labels []string) *Index {
	x := &Index{slots: make([]uint64, 8)}
	x.Add(make([]int32, len(labels)), labels)
	return x
}

// Code returns that of one label.
func (x *Index) Code(label string) int {
	if x == nil {
		return Unknown
	}
	var k [1]key
	var h [1]uint64
	setKeys(k[:], h[:], []string{label})
	return int(x.find(h[0], k[0], label, false))
}

// next returns the first place, from at on, that is empty or has the hash.
func (x *Index) next(h, at uint64) uint64 {
	mask := uint64(len(x.slots) - 1)
	for at &= mask; x.slots[at]>>32 != h && x.slots[at] != 0; {
		at = (at + 1) & mask
	}
	return at
}

func codeIn(slot uint64) int32 { return int32(uint32(slot)) - 1 }

func (x *Index) find(h uint64, k key, label string, add bool) int32 {
	at := x.next(h, h)
	for ; x.slots[at] != 0; at = x.next(h, at+1) {
		if code := codeIn(x.slots[at]); x.keys[code] == k && (k.length <= longest || x.Labels[code] == label) {
			return code
		}
	}
	if !add {
		return Unknown
	}
	x.Labels, x.keys = append(x.Labels, label), append(x.keys, k)
	x.slots[at] = h<<32 | uint64(len(x.keys))
	// A small table can afford to be nearly empty, which spares it collisions.
	if 2*len(x.keys) > len(x.slots) || len(x.slots) < 1<<13 && 8*len(x.keys) > len(x.slots) {
		x.grow()
	}
	return int32(len(x.keys) - 1)
}

func (x *Index) grow() {
	old := x.slots
	x.slots = make([]uint64, 2*len(old))
	x.Labels, x.keys = slices.Grow(x.Labels, len(x.keys)), slices.Grow(x.keys, len(x.keys))
	for _, slot := range old {
		if slot != 0 {
			x.slots[x.next(1<<32, slot>>32)] = slot // which is no hash
		}
	}
}

// Find sets the code of each of the labels.
func (x *Index) Find(codes []int32, labels []string) { x.findAll(codes, labels, false) }

// FindAll is [Index.Find] for so many labels that it must heed a watch.
func (x *Index) FindAll(codes []int32, labels []string, watch check.Watch) error {
	return x.findWatched(codes, labels, false, watch)
}

// watchedRows is how many rows are dealt with between two looks at a watch.
const watchedRows = 1 << 12

// findWatched is findAll, with a look at the watch now and then.
func (x *Index) findWatched(codes []int32, labels []string, add bool, watch check.Watch) error {
	for from := 0; from < len(labels); from += watchedRows {
		if err := watch.Err(); err != nil {
			return err
		}
		x.findAll(codes[from:], labels[from:min(from+watchedRows, len(labels))], add)
	}
	return nil
}

// Add is Find, after giving a code to each label that had none.
func (x *Index) Add(codes []int32, labels []string) { x.findAll(codes, labels, true) }

func (x *Index) findAll(codes []int32, all []string, add bool) {
	const batch = 64
	var keys [batch]key
	var hashes, slots [batch]uint64
	for from := 0; from < len(all); from += batch {
		labels := all[from:min(from+batch, len(all))]
		setKeys(keys[:], hashes[:], labels)
		for i, h := range hashes[:len(labels)] {
			slots[i] = x.slots[h&uint64(len(x.slots)-1)]
		}
		codes := codes[from:][:len(labels)]
		for i := range codes {
			k := &keys[i]
			if code := codeIn(slots[i]); slots[i]>>32 == hashes[i] && code >= 0 && k.length <= longest &&
				x.keys[code].first == k.first && x.keys[code].last == k.last && x.keys[code].length == k.length {
				codes[i] = code
			} else {
				codes[i] = x.find(hashes[i], *k, labels[i], add)
			}
		}
	}
}

// Collect numbers the labels in the order in which they first occur, and returns the code of each.
// The index refers to the caller's text until [Index.Own] is called.
func Collect(labels []string, limits parallel.Limits) (x *Index, codes []int32, err error) {
	const leastRows, mostParts = 1 << 15, 8 // each part's labels are looked up again, one after another
	parts := make([]*Index, min(cmp.Or(limits.Workers, mostParts), runtime.GOMAXPROCS(0), mostParts, len(labels)/leastRows+1))
	size := len(labels)/len(parts) + 1
	codes = make([]int32, len(labels))
	err = parallel.Try(len(labels), size, len(parts), codes, func(codes []int32, from, to int) error {
		parts[from/size] = NewIndex(nil)
		return parts[from/size].findWatched(codes[from:to], labels[from:to], true, limits.Watch)
	})
	if err != nil {
		return nil, nil, err
	}
	for k, part := range parts[1:] {
		joint := make([]int32, len(part.Labels))
		if err := parts[0].findWatched(joint, part.Labels, true, limits.Watch); err != nil {
			return nil, nil, err
		}
		Recode(codes[(k+1)*size:min((k+2)*size, len(codes))], joint)
	}
	return parts[0], codes, nil
}

// Recode replaces each code by its entry in a table.
func Recode(codes, table []int32) {
	for i, code := range codes {
		codes[i] = table[code]
	}
}

// Own copies the text of the labels, which may be parts of something large, and returns x.
func (x *Index) Own() *Index {
	text := strings.Clone(strings.Join(x.Labels, ""))
	for k, l := range x.Labels {
		x.Labels[k], text = text[:len(l)], text[len(l):]
	}
	return x
}

// Groups are rows in the order of their codes, which may be Unknown.
type Groups struct {
	Codes  []int32 // by row
	Order  []int32
	starts []int32 // in that order, by code + 1, and then the end
}

// Group sorts the rows, whose codes are below count. Those of one code keep their order.
func Group(codes []int32, count int, watch check.Watch) (*Groups, error) {
	g := &Groups{Codes: codes, Order: make([]int32, len(codes)), starts: make([]int32, count+3)}
	for _, code := range codes {
		g.starts[code+3]++
	}
	for k := 1; k < len(g.starts); k++ {
		g.starts[k] += g.starts[k-1]
	}
	for i, code := range codes { // which moves each start into its place
		if i%watchedRows == 0 {
			if err := watch.Err(); err != nil {
				return nil, err
			}
		}
		g.Order[g.starts[code+2]] = int32(i)
		g.starts[code+2]++
	}
	return g, nil
}

// CodesAt sets the codes of the rows from that place in the order on.
func (g *Groups) CodesAt(codes []int32, from int) {
	code := g.Codes[g.Order[from]]
	for i := range codes {
		for int(g.starts[code+2]) <= from+i {
			code++
		}
		codes[i] = code
	}
}

// Border returns the first place in the order, from at on, that divides no group.
func (g *Groups) Border(at int) int {
	if at == 0 {
		return 0
	}
	return int(g.starts[g.Codes[g.Order[at-1]]+2])
}
