package rows

import (
	"fmt"
	"sync"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
)

// A Matrix is a table of numbers with r rows and c columns. It is the root package's Matrix.
type Matrix interface {
	Dims() (r, c int)
	At(i, j int) float64
}

// A rowViewer is a matrix that can hand out a whole row, as gonum's dense ones can.
type rowViewer interface{ RawRowView(i int) []float64 }

// A table supplies several terms at once.
type table struct {
	width  int
	rows   [][]float64
	matrix Matrix

	// A view may be a buffer that the next call reuses. So calls are made one at a time, and a view is
	// copied at once, unless it has its own place in an array that holds all the rows, as gonum's do.
	viewer rowViewer
	turn   sync.Mutex
	flat   []float64 // that array
	stride int
}

// findFlat looks for the array behind a viewer's rows.
func (t *table) findFlat(rows int) {
	if t.viewer == nil || rows < 2 {
		return
	}
	first, second := t.viewer.RawRowView(0), t.viewer.RawRowView(1)
	t.stride = cap(first) - cap(second)
	if t.stride >= t.width && t.width > 0 && (cap(first)-t.width)/t.stride >= rows-1 {
		t.flat = first[:cap(first)]
	}
}

// read fills columns with the block's rows of the fields that begin at first.
func (t *table) read(columns [][]float64, first int, b *Block) error {
	if t.matrix != nil && t.viewer == nil {
		for i := range b.Rows {
			for k, c := range columns {
				if err := b.Watch().Err(); err != nil {
					return err
				}
				c[i] = t.matrix.At(b.Row(i), first+k)
			}
		}
		return nil
	}
	var views [gram.BlockRows][]float64
	rows := views[:b.Rows]
	switch {
	case t.viewer != nil:
		t.view(rows, b)
	case b.contiguous():
		rows = t.rows[b.from:][:b.Rows]
	default:
		for i := range rows {
			rows[i] = t.rows[b.Row(i)]
		}
	}
	for i, row := range rows {
		if len(row) != t.width {
			return fmt.Errorf("%w: row %d has %d values, and the table has %d columns",
				check.ErrShape, b.Row(i), len(row), t.width)
		}
	}
	kernel.Transpose(columns, first, rows)
	return nil
}

// view fills rows with views of the block's rows, which stay as they are.
func (t *table) view(rows [][]float64, b *Block) {
	t.turn.Lock()
	defer t.turn.Unlock()
	b.copied = b.copied[:0]
	for i := range rows {
		row := t.viewer.RawRowView(b.Row(i))
		if t.flat == nil || len(row) == 0 || &row[0] != &t.flat[b.Row(i)*t.stride] {
			b.copied = append(b.copied, row...)
			row = b.copied[len(b.copied)-len(row):]
		}
		rows[i] = row
	}
}
