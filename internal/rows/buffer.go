package rows

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// A Buffer holds bare rows, which are plain numbers without a design, until there are enough for a block.
// It stores them by field.
type Buffer struct {
	Rows, Room int       // how many rows it holds, and can hold
	Width      int       // of a row
	values     []float64 // the row's fields, then y, then any weights
	stride     int       // from one field to the next
	weighted   bool      // some weight is not 1
}

// NewBuffer returns an empty buffer for that many rows of that width.
func NewBuffer(width, rows int) Buffer { return newBuffer(width, width+2, rows) }

// newBuffer is [NewBuffer] with room for a number of fields, which may leave out that of the weights.
func newBuffer(width, fields, rows int) Buffer {
	stride := rows + rows/32 // the padding puts the fields in different sets of the cache
	return Buffer{
		Room:   rows,
		Width:  width,
		values: make([]float64, fields*stride),
		stride: stride,
	}
}

// CheckRow requires a bare row to be finite, and as wide as the model, which is nil if there is none yet.
// The row's number is for the error.
func CheckRow(m *model.Model, row []float64, y float64, number int) error {
	switch {
	case m != nil && len(row) != m.Width():
		return fmt.Errorf("%w: row %d has %d values, and the rows before it have %d",
			check.ErrShape, number, len(row), m.Width())
	case len(row) == 0:
		return fmt.Errorf("%w: the row is empty", check.ErrShape)
	case len(row) > check.MaxColumns:
		return check.Columns(len(row))
	case !dd.Finite(y):
		return check.NotFinite("y", number, y)
	case !AllFinite(row):
		k := slices.IndexFunc(row, func(v float64) bool { return !dd.Finite(v) })
		return check.NotFinite(fmt.Sprintf("column %d", k), number, row[k])
	}
	return nil
}

// Add stores a row, unless it returns false: the width is not the buffer's, a value is not finite, or the weight has no
// room, which happens only among [Pending] rows.
func (b *Buffer) Add(row []float64, y, w float64) bool {
	if len(row) != b.Width || b.values == nil {
		return false
	}
	values, stride := b.values, b.stride
	at := b.Rows
	carries := exponentPlusOne(y) // one test at the end spares a branch for each value
	for _, v := range row {
		values[at] = v
		carries |= exponentPlusOne(v)
		at += stride
	}
	if carries>>63 != 0 {
		return false
	}
	values[at] = y
	if at+stride < len(values) {
		values[at+stride] = w
	} else if w != 1 {
		return false
	}
	b.weighted = w != 1 || b.weighted && b.Rows > 0
	b.Rows++
	return true
}

// Weighted reports whether some row has a weight other than 1.
func (b *Buffer) Weighted() bool { return b.weighted && b.Rows > 0 }

// Field returns value k of each row. Field Width is y.
func (b *Buffer) Field(k int) []float64 { return b.values[k*b.stride:][:b.Rows] }

// Append stores the rows of o from the given one on, which have no weights.
func (b *Buffer) Append(o *Buffer, from int) {
	for k := range b.Width + 1 {
		copy(b.values[k*b.stride+b.Rows:], o.Field(k)[from:])
	}
	b.Rows += o.Rows - from
}

// AddTo moves the rows, which are at most a block, to the sums. For a trend, a row is the two parts of a time.
func (b *Buffer) AddTo(s *gram.Sums, form model.Form) { b.AddSharesTo(s, form, nil) }

// AddSharesTo is [Buffer.AddTo] for rows that have faded: each counts as its share of an observation, and has that
// share of its weight. Nil shares are all 1.
func (b *Buffer) AddSharesTo(s *gram.Sums, form model.Form, shares []dd.Num) {
	if b.Rows == 0 {
		return
	}
	block := blocks.Get().(*Block)
	block.arena.Reset()
	columns := append(block.Columns[:0], gram.Column{})
	for k := range b.Width + 1 {
		columns = append(columns, gram.Column{Hi: b.Field(k)})
	}
	if form == model.TrendForm {
		columns[gram.LineIntercept] = gram.OnesColumn(b.Rows)
		columns[gram.LineX] = gram.Column{Hi: b.Field(0), Lo: b.Field(1)}
	}
	block.Block = gram.Block{Rows: b.Rows, Columns: columns}
	if b.weighted {
		block.W = b.Field(b.Width + 1)
	}
	block.Weigh(ByWeights)
	if shares != nil {
		block.fade(shares)
	}
	s.AddBlock(&block.Block, &block.panel) // cannot fail, as the rows are finite
	block.Close()
	b.Rows = 0
}

// fade multiplies the weight and the count of each row of a weighed block by its share.
func (b *Block) fade(shares []dd.Num) {
	weighted := b.Weights != nil
	if !weighted {
		b.Weights = b.arena.Strip()
		clear(b.Weights.Hi[b.Rows:kernel.Padded(b.Rows)])
		clear(b.Weights.Lo[b.Rows:kernel.Padded(b.Rows)])
	}
	b.Count, b.LogWeight = 0, 0
	for i, share := range shares {
		b.Count += share.Hi
		if weighted {
			b.LogWeight += float64(share.Hi * kernel.Log(b.W[i]))
			share = share.Times(b.Weights.Hi[i])
		}
		b.Weights.Hi[i], b.Weights.Lo[i] = share.Hi, share.Lo
	}
}

// exponentPlusOne carries into the top bit only for NaN and the infinities, whose exponent is all ones.
func exponentPlusOne(v float64) uint64 { return math.Float64bits(v)&(0x7ff<<52) + 1<<52 }
