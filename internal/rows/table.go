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

// read fills columns with the rows from … to−1 of the fields that begin at first. copied is scratch memory.
func (t *table) read(columns [][]float64, first, from, to int, copied *[]float64, watch check.Watch) error {
	if t.matrix != nil && t.viewer == nil {
		for i := from; i < to; i++ {
			for k, c := range columns {
				if err := watch.Err(); err != nil {
					return err
				}
				c[i-from] = t.matrix.At(i, first+k)
			}
		}
		return nil
	}
	var views [gram.BlockRows][]float64
	rows := views[:to-from]
	if t.viewer == nil {
		rows = t.rows[from:to]
	} else {
		t.view(rows, from, copied)
	}
	for i, row := range rows {
		if len(row) != t.width {
			return fmt.Errorf("%w: row %d has %d values, and the table has %d columns",
				check.ErrShape, from+i, len(row), t.width)
		}
	}
	kernel.Transpose(columns, first, rows)
	return nil
}

// view fills rows, from the given one on, with views that stay as they are.
func (t *table) view(rows [][]float64, from int, copied *[]float64) {
	t.turn.Lock()
	defer t.turn.Unlock()
	*copied = (*copied)[:0]
	for i := range rows {
		row := t.viewer.RawRowView(from + i)
		if t.flat == nil || len(row) == 0 || &row[0] != &t.flat[(from+i)*t.stride] {
			*copied = append(*copied, row...)
			row = (*copied)[len(*copied)-len(row):]
		}
		rows[i] = row
	}
}
