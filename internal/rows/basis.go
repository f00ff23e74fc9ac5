package rows

import "github.com/lsq/lsq/internal/dd"

// A basisColumn is a function of x that comes with others, as harmonics and the columns of a spline do. Most of the
// work for a row is common to them all, so a block reads them together.
type basisColumn interface {
	// at returns the column's value, with the bits that fill gives.
	at(x dd.Num) float64
	// precedes reports whether the next input can be read along with the column's own, which has rows.
	precedes(own, next *input) bool
	// fill sets the block's values for some inputs, each of which precedes the next. The first is the column's own.
	fill(b *Block, inputs []input, values [][]float64)
}

// readBasis fills the values of term t, which is a column of a basis, and of those after it that can be read with it.
// It returns how many terms that is.
func (b *Block) readBasis(t int) (count int) {
	inputs := b.sample.inputs[t:]
	count = 1
	for count < len(inputs) && inputs[count-1].basis.precedes(&inputs[count-1], &inputs[count]) {
		count++
	}
	inputs[0].basis.fill(b, inputs[:count], b.values[t:])
	return count
}
