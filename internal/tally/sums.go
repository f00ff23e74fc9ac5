package tally

import (
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
)

// sums are the normal equations of a stream's rows. Where rows have faded by factors f, the coefficients have the
// covariance σ²·G⁻¹·G₂·G⁻¹, for G₂ the same sums as G with f² in place of f. So those are kept too.
type sums struct {
	faded   model.Equations  // G
	squared *model.Equations // G₂, or nil until a row fades
	beyond  map[int]float64  // see rows.Sample.BeyondKnots; these fade too
}

// sumBatch returns the sums of a sample, which last until it is closed.
func sumBatch(batch *rows.Sample) (sums, error) {
	e, err := batch.NormalEquations(model.Demands{})
	if err != nil {
		return sums{}, err
	}
	beyond, err := batch.BeyondKnots()
	return sums{faded: *e, beyond: beyond}, err
}

// addRows adds the pending rows to the sums, and leaves p as it is.
func (s *sums) addRows(p *rows.Pending) error {
	s.faded.Weighted = s.faded.Weighted || p.Weighted()
	if p.Rows == 0 {
		return nil
	}
	if p.ByTerm {
		return s.addByTerm(p)
	}
	addBare(&s.faded, p.Buffer, nil)
	if s.squared != nil {
		addBare(s.squared, p.Buffer, nil)
	}
	return nil
}

// addByTerm sums pending rows that are held by term as a batch, and merges it.
func (s *sums) addByTerm(p *rows.Pending) error {
	batch := rows.Open(&rows.Choice{}, parallel.Limits{})
	defer batch.Close()
	if err := batch.TakePending(s.faded.Model, p); err != nil {
		return err
	}
	summed, err := sumBatch(batch)
	if err != nil {
		return err
	}
	return s.merge(&summed)
}

// addBare adds bare rows to e, each as its share of an observation, or whole if the shares are nil.
// It takes a copy of their buffer, as summing empties one.
func addBare(e *model.Equations, buffer rows.Buffer, shares []dd.Num) {
	e.SetOrigins(nil) // a bare row's powers and products are about 0
	buffer.AddSharesTo(&e.Sums, model.DesignForm, shares)
}

// merge adds o, which it may change. If it fails, s is as it was.
func (s *sums) merge(o *sums) error {
	missing := s.faded.Missing + o.faded.Missing
	if o.faded.Sums.Count > 0 {
		joint, err := jointModel(&s.faded, &o.faded)
		if err != nil {
			return err
		}
		if s.squared != nil || o.squared != nil {
			s.startFading()
			o.startFading()
			merge(s.squared, o.squared, joint)
		}
		merge(&s.faded, &o.faded, joint)
	}
	s.faded.Missing = missing
	for t, count := range o.beyond {
		if s.beyond == nil {
			s.beyond = map[int]float64{}
		}
		s.beyond[t] += count
	}
	return nil
}

// startFading gives the sums their squared twin, unless they have it.
func (s *sums) startFading() {
	if s.squared == nil {
		s.squared = new(model.Equations)
		s.squared.Set(&s.faded)
	}
}

// fade multiplies the weight of every row by a factor.
func (s *sums) fade(factor dd.Num) {
	s.faded.Faded = true
	s.startFading()
	s.faded.Sums.Fade(factor)
	s.squared.Sums.Fade(factor) // twice, as the square might underflow
	s.squared.Sums.Fade(factor)
	for t := range s.beyond {
		s.beyond[t] *= factor.Hi
	}
}

// relevel lays out the sums for other levels.
func (s *sums) relevel(to *model.Model) {
	s.faded.Relevel(to)
	if s.squared != nil {
		s.squared.Relevel(to)
	}
}

// close gives the sums the columns that a fit of the levels so far has.
func (s *sums) close() error {
	closed, err := s.faded.Model.Closed()
	if err != nil {
		return err
	}
	s.relevel(closed)
	return nil
}

// recodeForOnes drops the reference level of a factor that kept all its levels, if one of the caller's columns has
// turned out to hold nothing but ones. A fit of all the rows would have coded the factor so.
func (s *sums) recodeForOnes() {
	e := &s.faded
	if from, to := e.Model.WholeFactor(); from == to {
		return
	}
	if j := e.FindConstant(); j != model.NoColumn && e.IsOnes(j) {
		m := &model.Model{Terms: e.Model.Terms, NeedsOnes: true}
		m.Expand() // cannot fail, with one column fewer
		s.relevel(m)
	}
}
