package slopes

import (
	"math/bits"
	"math/rand/v2"

	"github.com/lsq/lsq/internal/check"
)

// countInversions returns the number of pairs that are out of order in a permutation of 0 … n−1.
//
// It marks the values as they come, and counts the greater ones that are marked already. The marks are bits, under a
// binary tree of counts that is small enough to stay in the cache. That is several times as fast as a merge sort.
func countInversions(permutation []int32) (total int64) {
	const wordBits = 64
	leaves := 1 << bits.Len(uint(len(permutation)/wordBits))
	marks := make([]uint64, leaves)
	tree := make([]int32, 2*leaves) // node k has the children 2k and 2k + 1
	for _, v := range permutation {
		word, bit := uint(v)/wordBits, uint(v)%wordBits
		greater := int32(bits.OnesCount64(marks[word] >> bit))
		marks[word] |= 1 << bit
		for node := uint(leaves) + word; node > 1; node /= 2 {
			ifLeft := int32(node%2) - 1 // all ones for a left child, and otherwise 0
			greater += tree[node|1] & ifLeft
			tree[node]++
		}
		total += int64(greater)
	}
	return total
}

// A sampler takes one inversion at random from each stride of those that a merge sort meets.
// That is at least as even as a sample of independent draws. With a stride of 1 it takes them all.
type sampler struct {
	stride int64
	random rand.PCG
	met    int64  // how many inversions the sort has undone
	next   int64  // the number of the next one to take
	taken  []pair // the lesser value of each, and the greater
}

// sampleInversions returns one in every stride of the total inversions of a permutation, which it sorts.
func sampleInversions(permutation []int32, total, stride int64, watch check.Watch) ([]pair, error) {
	s := &sampler{stride: stride, taken: make([]pair, 0, total/stride+1)}
	s.random.Seed(uint64(total), uint64(stride))
	s.chooseNext()
	n := len(permutation)
	scratch := make([]int32, n)
	for width := 1; width < n; width += min(width, n-width) {
		if err := watch.Err(); err != nil {
			return nil, err
		}
		for rest := permutation; len(rest) > width; {
			both := rest[:width+min(width, len(rest)-width)]
			s.merge(both, width, scratch)
			rest = rest[len(both):]
		}
	}
	return s.taken, nil
}

// chooseNext picks the inversion to take from the next stride.
func (s *sampler) chooseNext() {
	s.next = int64(len(s.taken)) * s.stride
	if s.stride > 1 {
		offset, _ := bits.Mul64(s.random.Uint64(), uint64(s.stride))
		s.next += int64(offset)
	}
}

// merge joins the sorted runs before and after place middle.
// A value that is taken from the right undoes an inversion with each that remains on the left.
func (s *sampler) merge(values []int32, middle int, scratch []int32) {
	out := middle
	for out > 0 && values[out-1] > values[middle] { // the values before those stay where they are
		out--
	}
	left := scratch[:copy(scratch, values[out:middle])]
	i, j := 0, middle
	for i < len(left) && j < len(values) {
		a, b := left[i], values[j]
		overtakes := count(b < a)
		s.met += int64(overtakes * (len(left) - i))
		for s.next < s.met {
			s.taken = append(s.taken, pair{b, left[len(left)-int(s.met-s.next)]})
			s.chooseNext()
		}
		values[out] = min(a, b)
		out++
		i += 1 - overtakes
		j += overtakes
	}
	copy(values[out:], left[i:])
}
