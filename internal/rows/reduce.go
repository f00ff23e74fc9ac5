package rows

import (
	"iter"

	"github.com/lsq/lsq/internal/parallel"
)

// A Reduction says how a pass gathers a result of type T. Each chunk of the rows adds its blocks to a part
// of its own, and the parts are merged in order. So the result does not depend on the number of goroutines.
type Reduction[T any] struct {
	Start func() T // returns an empty part; nil if the zero value is one
	Add   func(part *T, b *Block) error
	Merge func(total, part *T)
}

// Reduce makes a pass over the sample, and returns the total.
func Reduce[T any](s *Sample, pass Pass, r Reduction[T]) (total T, err error) {
	parts := Parts[T]{Start: r.Start}
	if err := s.Visit(pass, func(b *Block) error { return r.Add(parts.Of(b), b) }); err != nil {
		return total, err
	}
	return parts.Total(r.Merge), nil
}

// Parts are a T for each chunk of a pass. [Reduce] is the usual way to have them. They are for what rides along with
// another's pass, as the sums of a [Response] do, and for a visitor's scratch memory. The zero value is ready.
type Parts[T any] struct {
	Start func() T // returns an empty part; nil if the zero value is one

	parts [parallel.MostChunks]*padded[T]
}

// A padded value shares no cache line with another goroutine's.
type padded[T any] struct {
	value T
	used  bool
	_     [64]byte
}

// Of returns the part for the chunk that the block belongs to. Each goroutine of a pass may call it at once.
func (p *Parts[T]) Of(b *Block) *T {
	part := p.parts[b.chunk]
	if part == nil {
		part = new(padded[T])
		p.parts[b.chunk] = part
	}
	if !part.used {
		part.value = p.empty()
		part.used = true
	}
	return &part.value
}

// empty returns a part to which nothing has been added.
func (p *Parts[T]) empty() (part T) {
	if p.Start != nil {
		part = p.Start()
	}
	return part
}

// Reset empties the parts, for another pass.
func (p *Parts[T]) Reset() {
	for _, part := range p.parts {
		if part != nil {
			part.used = false
		}
	}
}

// All yields the parts that have been used, in the order of their chunks.
func (p *Parts[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, part := range p.parts {
			if part != nil && part.used && !yield(&part.value) {
				return
			}
		}
	}
}

// Total merges the parts, in order, into an empty one.
func (p *Parts[T]) Total(merge func(total, part *T)) T {
	total := p.empty()
	for part := range p.All() {
		merge(&total, part)
	}
	return total
}
