package tally

import (
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/wire"
)

// magic begins the saved form of a tally.
const magic = "lsqN"

// Save returns the binary form.
func (t *Tally) Save() ([]byte, error) {
	if err := t.usable(); err != nil {
		return nil, err
	}
	s := newSnapshot()
	defer s.Close()
	if err := t.copyTo(&s.sums); err != nil {
		return nil, err
	}
	return wire.Encode(magic, s.code), nil
}

// Load replaces t with a saved tally.
func (t *Tally) Load(data []byte) error { return load(t, data, magic, (*Tally).read) }

// read fills an empty tally from its saved form.
func (t *Tally) read(c *wire.Codec) {
	t.sums.code(c)
	t.owner.claim()
}

// load replaces a stream with a saved one, or leaves it as it is.
func load[T Tally | Window | Series](stream *T, data []byte, magic string, code func(*T, *wire.Codec)) error {
	if stream == nil {
		return errNil
	}
	var loaded T
	err := wire.Decode(data, magic, func(c *wire.Codec) { code(&loaded, c) })
	if err == nil {
		*stream = loaded
	}
	return err
}

// code describes the saved form. Version 1 had no squared sums, and the faded ones bound them from above.
func (s *sums) code(c *wire.Codec) {
	s.faded.Code(c)
	m := s.faded.Model
	if m == nil {
		return
	}
	c.Require(m.Form == model.DesignForm && m.AbsorbedLevels == 0, "kind")
	if c.Reading() && !c.Since(2) {
		s.faded.OpenFactors()
	}
	if c.Since(3) && c.OK() {
		s.codeBeyond(c)
	}
	if s.faded.Faded && c.OK() {
		s.codeSquared(c)
	}
}

// codeSquared describes the saved form of the squared sums of rows that have faded.
func (s *sums) codeSquared(c *wire.Codec) {
	s.startFading()
	if !c.Since(2) {
		return
	}
	s.squared.Code(c)
	if c.Reading() {
		sameTerms := s.squared.Model != nil && s.faded.Model.SameTerms(s.squared.Model)
		c.Require(sameTerms && s.faded.KnownScale == s.squared.KnownScale, "faded sums")
	}
}

// codeBeyond describes the saved form of each spline's count of the rows beyond its knots.
func (s *sums) codeBeyond(c *wire.Codec) {
	if c.Reading() {
		s.beyond = map[int]float64{}
	}
	for t, term := range s.faded.Model.Terms {
		if term.Spline == nil || term.Spline.Index > 0 {
			continue
		}
		count := s.beyond[t]
		c.Float(&count, check.MaxCount)
		if c.Reading() {
			s.beyond[t] = count
		}
	}
}
