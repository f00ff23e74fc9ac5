package rows

import "github.com/lsq/lsq/internal/model"

// A Response is the working response of one step of an iterative fit.
type Response interface {
	// Begin is called before each pass.
	Begin()
	// Respond fills the y and the weight that stand in for the caller's, for each row of a block.
	Respond(b *Block, y, w []float64) error
	// Weighting says whether those are ByWeights or BySigmas.
	Weighting() Weighting
}

// Substitute makes the sums and gradients from now on those of r.
func (s *Sample) Substitute(r Response) { s.response = r }

// weighting says how the weights in the sums are to be read.
func (s *Sample) weighting() Weighting {
	if s.response != nil {
		return s.response.Weighting()
	}
	return s.choice.Weighting
}

// prepare gives the block the columns of m, and the y and weights that are to be summed.
func (b *Block) prepare(m *model.Model) error {
	weighting := b.sample.weighting()
	if response := b.sample.response; response != nil {
		y, w := b.Buffer(), b.Buffer()
		if err := response.Respond(b, y, w); err != nil {
			return err
		}
		b.Y, b.W = y, w
		if err := b.choose(&Choice{Weighting: weighting}); err != nil || b.Rows == 0 {
			return err
		}
	}
	b.Weigh(weighting)
	return b.Expand(m)
}
