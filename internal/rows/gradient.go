package rows

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
)

// Gradient returns ZᵀWr and rᵀWr, for the residuals r of the working coefficients gamma. With exactPowers, powers and
// products are taken to three parts. The gradient is valid until the next one, or until the sample is closed.
func (s *Sample) Gradient(basis *model.Basis, gamma []dd.Num, exactPowers bool) (gram.Gradient, error) {
	s.gradient = gram.Zeroed(s.gradient, basis.Y()+1)
	p := pass{
		model:       basis.Model,
		basis:       basis,
		gamma:       gamma,
		exactPowers: exactPowers,
		start:       (*Block).startGradient,
		visit:       (*Block).addGradient,
		commit:      (*Block).commitGradient,
	}
	if err := s.balanceLevels(&p); err != nil {
		return nil, err
	}
	return s.gradient, s.run(p)
}

// startGradient empties the chunk's gradient.
func (b *Block) startGradient() { b.gradient = gram.Zeroed(b.gradient, len(b.sample.gradient)) }

// addGradient adds the block to the chunk's gradient.
func (b *Block) addGradient() error {
	b.gradient.AddBlock(&b.Block, &b.pass.basis.Sums, b.pass.gamma, &b.panel)
	return nil
}

// commitGradient merges the chunk's gradient into the sample's.
func (b *Block) commitGradient() { b.sample.gradient.Merge(b.gradient) }
