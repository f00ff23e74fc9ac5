package lsq

import "github.com/lsq/lsq/internal/gram"

// A rowBuffer holds bare rows, by column, until there are enough for a block.
type rowBuffer struct {
	values   []float64 // the row's columns, then y, then the weights
	width    int       // of a row, without those two
	stride   int       // from one column to the next
	rows     int
	weighted bool
}

// newRowBuffer has a little more room than was asked for, which puts the columns in different sets of the cache.
func newRowBuffer(width, rows int) rowBuffer {
	stride := rows + rows/32
	return rowBuffer{values: make([]float64, (width+2)*stride), width: width, stride: stride}
}

// add stores a row, unless it returns false: the width is not the buffer's, or a value is not finite.
func (b *rowBuffer) add(row []float64, y, w float64) bool {
	if len(row) != b.width || b.values == nil {
		return false
	}
	at, stride, values, carries := b.rows, b.stride, b.values, exponentPlusOne(y)
	for _, v := range row {
		values[at] = v
		carries |= exponentPlusOne(v)
		at += stride
	}
	if carries>>63 != 0 {
		return false
	}
	values[at], values[at+stride] = y, w
	b.weighted = w != 1 || b.weighted && b.rows > 0
	b.rows++
	return true
}

func (b *rowBuffer) column(k int) []float64 { return b.values[k*b.stride:][:b.rows] }

// addTo adds the rows from the given one on. For a trend, a row is the two parts of a time.
func (b *rowBuffer) addTo(s *gram.Sums, from int, form form) {
	if from == b.rows {
		return
	}
	r := plainRows.open()
	r.arena.Reset()
	columns := r.block.Columns[:0]
	for k := range b.width + 1 {
		columns = append(columns, gram.Column{Hi: b.column(k)[from:]})
	}
	if form == trendForm {
		columns[0], columns[1] = gram.Ones(b.rows-from), gram.Column{Hi: columns[0].Hi, Lo: columns[1].Hi}
	}
	if r.block = (gram.Block{Rows: b.rows - from, Columns: columns}); b.weighted {
		r.ws = b.column(b.width + 1)[from:]
	}
	r.weigh()
	s.AddBlock(&r.block, &r.panel) // cannot fail, as the rows are finite
	r.Close()
}

// plainRows lends a reader that has no options.
var plainRows sample
