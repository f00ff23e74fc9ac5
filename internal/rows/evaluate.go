package rows

import (
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// The methods in this file evaluate Σ γⱼ·zⱼ on a block whose columns are those of the basis.

// ExactResiduals returns y − Σ γⱼ·zⱼ, in two parts and in the units of the sums. They last until the next evaluation.
func (b *Block) ExactResiduals(basis *model.Basis, gamma []dd.Num) *kernel.Strip {
	return b.panel.Residuals(&b.Block, basis.Sums.Axes, gamma)
}

// Residuals returns y − Σ γⱼ·zⱼ in the caller's units, rounded once. They last until the next block.
func (b *Block) Residuals(basis *model.Basis, gamma []dd.Num) []float64 {
	r := b.ExactResiduals(basis, gamma)
	b.subtractNewLabels(basis, r)
	return b.Scaled(r.Hi[:], basis.YAxis().Exp)
}

// Fitted returns the fitted values in the caller's units, rounded once. They last until the next block.
func (b *Block) Fitted(basis *model.Basis, gamma []dd.Num) []float64 {
	// Without a y, the residuals are the fitted values negated.
	withoutY := b.Block
	withoutY.Columns = b.Columns[:basis.Y()]
	r := b.panel.Residuals(&withoutY, basis.Sums.Axes, gamma)
	b.subtractLevelConstants(basis, r)
	b.subtractNewLabels(basis, r)
	shift := basis.YAxis().Shift
	for i := range b.Rows {
		r.Hi[i] = -dd.Num{Hi: r.Hi[i], Lo: r.Lo[i]}.Plus(-shift).Hi + 0 // adding 0 turns −0 into 0
	}
	return b.Scaled(r.Hi[:], basis.YAxis().Exp)
}

// Rounded returns some working columns in plain float64, one in each row of a matrix, as gram.Panel.Round describes.
// It reports false if the column that z₀ stands for holds other values here.
func (b *Block) Rounded(basis *model.Basis, columns []int, reach []float64) (z kernel.Matrix, ok bool) {
	if j := basis.Constant; basis.ConstantColumn() && !b.Columns[j].IsOnes() {
		var moved [1]float64
		b.panel.Round(&b.Block, basis.Sums.Axes, []int{j}, moved[:])
		if moved[0] != 0 {
			return z, false
		}
	}
	return kernel.ByStrips(b.panel.Round(&b.Block, basis.Sums.Axes, columns, reach)), true
}

// WorkingRow returns row i in the working columns. It lasts until the next call.
func (b *Block) WorkingRow(basis *model.Basis, i int) *gram.Vector {
	basis.Row(&b.row, &b.Block, i)
	return &b.row
}

// Room lends a matrix of that many rows, each with a value for every row of the block, until the next call.
func (b *Block) Room(rows int) kernel.Matrix {
	const stride = gram.BlockRows + 8 // the padding puts the rows in different sets of the cache
	b.room = slices.Grow(b.room[:0], rows*stride)[:rows*stride]
	return kernel.ByRows(b.room, stride)
}

// AddDerivatives calls [gram.Panel.AddDerivatives] on the first n of the columns that [Block.Rounded] last returned.
func (b *Block) AddDerivatives(triangle []float64, n int, pull, curvature []float64) error {
	return b.panel.AddDerivatives(triangle, n, pull, curvature)
}

// Scaled returns x·2^by for each row. It lasts until the next block.
func (b *Block) Scaled(x []float64, by int) []float64 {
	values := b.arena.Strip()
	gram.Shift(values, x[:b.Rows], by, 0)
	return values.Hi[:b.Rows]
}

// CheckValues requires values that were evaluated at gamma to be finite,
// and also the columns that a coefficient of 0 would hide.
func (b *Block) CheckValues(values []float64, gamma []dd.Num) error {
	for _, j := range b.Filled() {
		if j < len(gamma) && gamma[j].Hi == 0 && !AllFinite(b.values[b.sample.model.Columns[j].Term]) {
			return b.NotFinite()
		}
	}
	if !AllFinite(values) {
		return b.NotFinite()
	}
	return nil
}
