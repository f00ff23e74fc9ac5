package gram

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
)

// BlockRows is the most rows that a Block holds.
const BlockRows = kernel.Rows

// A Column is one column of a [Block]. Its values are (Hi + Lo + Tail)·2^Exp. Lo and Tail may be nil.
type Column struct {
	Hi, Lo, Tail []float64
	Exp          int
	Rounding     float64 // bounds the relative error of Hi + Lo
}

// At returns row i as the axis stores it.
func (c *Column) At(i int, a Axis) dd.Num {
	z := dd.Sum(dd.Ldexp(c.Hi[i], c.Exp-a.Exp), -a.Shift)
	if c.Lo != nil {
		z = z.Plus(dd.Ldexp(c.Lo[i], c.Exp-a.Exp))
	}
	return z
}

// Triple returns row i, without the Exp.
func (c *Column) Triple(i int) dd.Triple {
	v := dd.Triple{Hi: c.Hi[i]}
	if c.Lo != nil {
		v.Lo = c.Lo[i]
	}
	if c.Tail != nil {
		v.Tail = c.Tail[i]
	}
	return v
}

// OnesColumn returns a column of ones that [Column.IsOnes] recognises without a look at its values.
func OnesColumn(rows int) Column { return Column{Hi: kernel.Ones[:rows]} }

// IsOnes reports whether c came from [OnesColumn].
func (c *Column) IsOnes() bool { return &c.Hi[0] == &kernel.Ones[0] }

// holdsOnes reports whether the axis stores 1 as 0.
func (a *Axis) holdsOnes() bool { return a.Shift == 1 && a.Exp == 0 }

// A Block is a few rows, by column. A sparse column has no values in Columns: one of the Factors stands for it.
type Block struct {
	Rows      int
	Columns   []Column // by column number; the entry for Ones is not read
	Dense     []int    // the columns that have values, in order and with y last; nil if all have
	Factors   []Factor
	Weights   *kernel.Strip // positive, times 2^WeightExp; nil for weights of 1
	WeightExp int           // even
	Count     float64       // the number of observations that the rows stand for
	LogWeight float64       // Σ ln w

	Deductions Deductions
}

// Deductions are values that the sparse columns have lost, in whole groups of rows. They
// are kept apart, since taking them from the rows would fill the columns in. The zero value has none.
type Deductions struct {
	Groups  []int32   // by row
	Entries [][]Entry // by group
	Fitted  []dd.Num  // by group: Σ coef·entry, for the coefficients whose residuals are wanted
}

// An Entry is a value in one column.
type Entry struct {
	Column int
	Value  dd.Num
}

// allColumns is the list 0, 1, 2, …, which blocks and vectors without sparse columns share.
var allColumns = func() (columns [check.MaxColumns + 2]int) {
	for j := range columns {
		columns[j] = j
	}
	return columns
}()

// Filled returns the columns that have values. y is among them, if the block has it.
func (b *Block) Filled() []int {
	if b.Dense == nil {
		return allColumns[1:len(b.Columns)]
	}
	if last := len(b.Dense) - 1; b.Dense[last] == len(b.Columns) {
		return b.Dense[:last]
	}
	return b.Dense
}

// ChunkRows returns the length of the chunks of a pass over a table of that shape: whole blocks, and long enough to
// repay a goroutine and a merge. It never depends on the number of goroutines, so neither does any sum.
func ChunkRows(rows, columns int) int {
	const ( // all empirical
		leastWork      = 3 << 20 // in a chunk, counted in products
		columnOverhead = 12      // the work of loading a value, in products
		leastRows      = 4 * BlockRows
	)
	rowWork := columns * (columns + columnOverhead)
	n := max(leastWork/rowWork, leastRows, columns, rows/parallel.MostChunks+1)
	return (n + BlockRows - 1) / BlockRows * BlockRows
}
