// Package label turns the labels of a factor or of clusters into codes, and puts rows in the order of their codes.
package label

import (
	"cmp"
	"hash/maphash"
	"runtime"
	"slices"
	"strings"

	"github.com/lsq/lsq/internal/gram"
)

// Unknown is the code of a label that is not in an index.
const Unknown = -1

// An Index numbers distinct labels. A nil one has none. It is not a map, because it looks up
// a block of labels in stages, so that their cache misses overlap: with a million levels that is four times as fast.
type Index struct {
	Labels []string
	slots  []uint64 // a hash above, and 1 + its code below; at most half are filled
}

var seed = maphash.MakeSeed()

func hash(label string) uint64 { return maphash.String(seed, label) >> 32 }

// NewIndex numbers the labels in order, and keeps the first of any that are repeated.
func NewIndex(labels []string) *Index {
	x := &Index{slots: make([]uint64, 8)}
	for _, l := range labels {
		x.find(hash(l), l, true)
	}
	return x
}

// Code returns that of one label.
func (x *Index) Code(label string) int {
	if x == nil {
		return Unknown
	}
	return int(x.find(hash(label), label, false))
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

func (x *Index) find(h uint64, label string, add bool) int32 {
	at := x.next(h, h)
	for ; x.slots[at] != 0; at = x.next(h, at+1) {
		if code := codeIn(x.slots[at]); x.Labels[code] == label {
			return code
		}
	}
	if !add {
		return Unknown
	}
	x.Labels = append(x.Labels, label)
	if x.slots[at] = h<<32 | uint64(len(x.Labels)); 2*len(x.Labels) > len(x.slots) || len(x.slots) < 1<<13 && 8*len(x.Labels) > len(x.slots) {
		x.grow()
	}
	return int32(len(x.Labels) - 1)
}

func (x *Index) grow() {
	old := x.slots
	x.slots = make([]uint64, 2*len(old))
	x.Labels = slices.Grow(x.Labels, len(x.Labels))
	for _, slot := range old {
		if slot != 0 {
			x.slots[x.next(1<<32, slot>>32)] = slot // which is no hash
		}
	}
}

// Find sets the code of each of the labels.
func (x *Index) Find(codes []int32, labels []string) { x.findAll(codes, labels, false) }

// Add is Find, after giving a code to each label that had none.
func (x *Index) Add(codes []int32, labels []string) { x.findAll(codes, labels, true) }

func (x *Index) findAll(codes []int32, all []string, add bool) {
	const batch = 64
	var hashes, slots [batch]uint64
	for labels := range slices.Chunk(all, batch) {
		for i, l := range labels {
			hashes[i] = hash(l)
		}
		for i, h := range hashes[:len(labels)] {
			slots[i] = x.slots[h&uint64(len(x.slots)-1)]
		}
		for i, h := range hashes[:len(labels)] {
			if slots[i]>>32 != h {
				slots[i] = x.slots[x.next(h, h)]
			}
		}
		var found [batch]string
		for i, slot := range slots[:len(labels)] {
			if slot != 0 {
				found[i] = x.Labels[codeIn(slot)]
			}
		}
		for i, l := range labels {
			if codes[i] = codeIn(slots[i]); slots[i] == 0 || found[i] != l {
				codes[i] = x.find(hashes[i], l, add)
			}
		}
		codes = codes[len(labels):]
	}
}

// Collect numbers the labels in the order in which they first occur, on at most that many goroutines (0 for no limit).
// The index refers to the caller's text until it is told to Own it.
func Collect(labels []string, goroutines int) (x *Index, codes []int32) {
	const leastRows, mostParts = 1 << 15, 8 // each part's labels are looked up again, one after another
	parts := make([]*Index, min(cmp.Or(goroutines, mostParts), runtime.GOMAXPROCS(0), mostParts, len(labels)/leastRows+1))
	size := len(labels)/len(parts) + 1
	codes = make([]int32, len(labels))
	gram.Each(len(labels), size, len(parts), parts, func(parts []*Index, from, to int) {
		parts[from/size] = NewIndex(nil)
		parts[from/size].Add(codes[from:to], labels[from:to])
	})
	for k, part := range parts[1:] {
		joint := make([]int32, len(part.Labels))
		parts[0].Add(joint, part.Labels)
		Recode(codes[(k+1)*size:min((k+2)*size, len(codes))], joint)
	}
	return parts[0], codes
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
func Group(codes []int32, count int) *Groups {
	g := &Groups{Codes: codes, Order: make([]int32, len(codes)), starts: make([]int32, count+3)}
	for _, code := range codes {
		g.starts[code+3]++
	}
	for k := 1; k < len(g.starts); k++ {
		g.starts[k] += g.starts[k-1]
	}
	for i, code := range codes { // which moves each start into its place
		g.Order[g.starts[code+2]] = int32(i)
		g.starts[code+2]++
	}
	return g
}

// Border returns the first place in the order, from at on, that divides no group.
func (g *Groups) Border(at int) int {
	if at == 0 {
		return 0
	}
	return int(g.starts[g.Codes[g.Order[at-1]]+2])
}
