package rows

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// These methods evaluate Σ γⱼ·zⱼ on a block whose columns are those of the basis.

// ExactResiduals returns y less that sum, in two parts and in the units of the sums. They last until the next evaluation.
func (b *Block) ExactResiduals(basis *model.Basis, gamma []dd.Num) *kernel.Strip {
	return b.panel.Residuals(&b.Block, basis.Sums.Axes, gamma)
}

// Residuals returns the same in the caller's units, rounded once. They last until the next block.
func (b *Block) Residuals(basis *model.Basis, gamma []dd.Num) []float64 {
	return b.inUnitsOfY(basis, b.ExactResiduals(basis, gamma))
}

// Fitted is Residuals for the fitted values.
func (b *Block) Fitted(basis *model.Basis, gamma []dd.Num) []float64 {
	withoutY := b.Block
	withoutY.Columns = b.Columns[:basis.Y()]
	r, shift := b.panel.Residuals(&withoutY, basis.Sums.Axes, gamma), basis.YAxis().Shift
	for i := range b.Rows {
		r.Hi[i] = -dd.Num{Hi: r.Hi[i], Lo: r.Lo[i]}.Plus(-shift).Hi + 0
	}
	return b.inUnitsOfY(basis, r)
}

// Working returns working column j, rounded to float64. It lasts until the next block.
func (b *Block) Working(basis *model.Basis, j int) []float64 {
	if j == gram.Ones {
		return kernel.Ones[:b.Rows]
	}
	z, c, a := b.arena.Strip(), &b.Columns[j], basis.Sums.Axes[j]
	gram.Shift(z, c.Hi, c.Exp-a.Exp, a.Shift)
	for i := 0; c.Lo != nil && a.Shift != 0 && i < b.Rows; i++ {
		z.Hi[i] += dd.Ldexp(c.Lo[i], c.Exp-a.Exp)
	}
	return z.Hi[:b.Rows]
}

func (b *Block) inUnitsOfY(basis *model.Basis, r *kernel.Strip) []float64 {
	values := b.arena.Strip()
	gram.Shift(values, r.Hi[:b.Rows], basis.YAxis().Exp, 0)
	return values.Hi[:b.Rows]
}

// CheckValues requires values that were evaluated at gamma to be finite, and also the columns that a 0 in it would hide.
func (b *Block) CheckValues(values []float64, gamma []dd.Num) error {
	for j := 1; j < len(gamma); j++ {
		if gamma[j].Hi == 0 && !allFinite(b.values[b.sample.model.Columns[j].Term]) {
			return b.NotFinite()
		}
	}
	if !allFinite(values) {
		return b.NotFinite()
	}
	return nil
}
