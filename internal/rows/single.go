package rows

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/label"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// This file takes one row to the working columns of a finished fit, without a pass or a block.
//
// The working row is the sum of two parts. The row's own part has at most one entry for each term. The base is the same
// for all the rows of an absorbed level: the ones, the shifts of the columns, and the level's means. The base's share of
// a fitted value is found beforehand, so that such a value costs the same however many levels the factors have.

// A Reader knows how the terms of a design stand for those of a finished fit. It never changes.
type Reader struct {
	basis           *model.Basis
	model           *model.Model // the fit's, or the design's own if either is bare rows
	places          []int        // in the design, of each of the model's terms, or −1
	starts          []int        // the first column of each term, and then y
	base            []gram.Entry // without the means of an absorbed level
	allowsNewLabels bool
}

// NewReader checks a design of one row against a fit, whatever values the row holds.
// A label that is no level of its Factor has 0 in all the factor's columns. If the factor has a reference, such a label
// is refused without allowsNewLabels, and the caller must add [Single.NewLabelCorrection].
func NewReader(basis *model.Basis, d *Design, allowsNewLabels bool) (*Reader, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	r := &Reader{basis: basis, allowsNewLabels: allowsNewLabels}
	if err := r.match(d); err != nil {
		return nil, err
	}
	m := r.model
	r.starts = make([]int, len(m.Terms)+1)
	for t := range r.starts {
		r.starts[t], _ = slices.BinarySearchFunc(m.Columns, t, func(c model.Column, t int) int { return c.Term - t })
	}
	r.base = []gram.Entry{{Column: gram.Ones, Value: dd.Of(1)}}
	for j := 1; j < m.Y(); j++ {
		axis := basis.Sums.Axes[j]
		value := dd.Of(-axis.Shift)
		if m.TermOf(j).Kind == model.Constant {
			value = value.Plus(dd.Ldexp(1, -axis.Exp))
		}
		if value.Hi != 0 && !r.isPlain(m.Columns[j].Term) {
			r.base = append(r.base, gram.Entry{Column: j, Value: value})
		}
	}
	return r, nil
}

// match finds the model to read by, and the places of its terms in d.
func (r *Reader) match(d *Design) (err error) {
	m := r.basis.Model
	s := Open(&Choice{}, parallel.Limits{})
	defer s.Close()
	s.rows = 1
	switch {
	case !m.InOrder(d.terms):
		r.places, err = s.match(m, d)
	case d.terms.NeedRows() || m.Origins != nil:
		err = fmt.Errorf("%w: columns without names cannot stand for factors, splines or interactions in a predictor; "+
			"fit the formula's own Design", check.ErrShape)
	default:
		r.places = d.terms.OwnVariables()
		err = s.conform(m, d)
	}
	r.model = s.model
	return err
}

// isPlain reports whether term t is a number that only its axis changes. Such a column takes its shift at once, which
// is exact, and so has no entry in the base.
func (r *Reader) isPlain(t int) bool {
	const largestExp = 1022 // of a scale that one float64 can hold, either way
	term, j := &r.model.Terms[t], r.starts[t]
	if term.Kind != model.Number || term.Power != 1 || r.model.Centred(j) {
		return false
	}
	exp := r.basis.Sums.Axes[j].Exp
	return max(exp, -exp) <= largestExp
}

// Bare reports whether the design stands for the fit's columns by their order alone.
func (r *Reader) Bare() bool { return r.model != r.basis.Model }

// BaseValues returns the base's share of a fitted value, in the units of the sums, for each [Single.Level].
func (r *Reader) BaseValues(gamma []dd.Num) []dd.Num {
	var common dd.Num
	for _, e := range r.base {
		common = common.AddMul(gamma[e.Column], e.Value)
	}
	if !r.basis.Absorbs() {
		return []dd.Num{common}
	}
	values := make([]dd.Num, r.model.AbsorbedLevels)
	weights := append(slices.Clone(gamma), dd.Of(-1)) // a level adds its mean y, and takes away the fit to its means
	var means gram.Vector
	for level := range values {
		r.basis.Absorbed.Means(&r.basis.Sums, level, &means)
		values[level] = common.Sub(means.Dot(weights))
	}
	return values
}

// A Single reads the one row of a design, again each time that its owner has changed the design's data.
// It is for one goroutine at a time.
type Single struct {
	Z     gram.Vector // the row's own part of the working row, and the whole after [Single.Complete]
	Level int         // of the absorbed factor, or 0 if there is none

	reader *Reader
	means  gram.Vector // scratch

	// By term.
	inputs []input
	x      []*float64 // where its number is, or nil
	levels []int      // the level of its label

	// The terms, by what Read does with them. One term may be in several lists.
	computed []int // the number is a function of the caller's
	plain    []plainColumn
	numbers  []int // has a number that is not in plain
	labelled []int
	compound []int // its columns are powers, levels or products
}

// A plainColumn is a column for which [Reader.isPlain] holds.
type plainColumn struct {
	x            *float64
	column       int
	scale, shift float64 // of its axis
}

// NewSingle returns the Single for a design of one row, which was built as the reader's own was.
func (r *Reader) NewSingle(d *Design) *Single {
	terms := r.model.Terms
	s := &Single{
		reader: r,
		inputs: make([]input, len(terms)),
		x:      make([]*float64, len(terms)),
		levels: make([]int, len(terms)),
	}
	s.Z.Reset(r.model.Y())
	for t, place := range r.places {
		term, in := &terms[t], &s.inputs[t]
		if place >= 0 {
			*in = d.inputs[place].through(term.Spline)
		}
		switch {
		case term.Labelled():
			s.labelled = append(s.labelled, t)
		case in.f != nil || in.basis != nil:
			s.x[t] = new(float64)
			s.computed = append(s.computed, t)
		case in.table != nil:
			s.x[t] = &in.table.rows[0][in.field]
		case in.x != nil:
			s.x[t] = &in.x[0]
		}
		if j := r.starts[t]; r.isPlain(t) {
			axis := r.basis.Sums.Axes[j]
			s.plain = append(s.plain, plainColumn{x: s.x[t], column: j, scale: dd.Pow2(-axis.Exp), shift: axis.Shift})
			s.Z.Add(j, dd.Num{}) // these stay at the start of the Support
			continue
		}
		if s.x[t] != nil {
			s.numbers = append(s.numbers, t)
		}
		if term.Kind != model.Constant && term.Kind != model.Absorbed {
			s.compound = append(s.compound, t)
		}
	}
	return s
}

// Read sets Z and Level from the design's data. It reports false for a row that a pass would refuse or leave out.
func (s *Single) Read() bool {
	for _, t := range s.computed {
		*s.x[t] = s.inputs[t].at(0)
	}
	s.Z.Truncate(len(s.plain))
	if !s.readPlain() || !s.checkNumbers() || !s.readLevels() {
		return false
	}
	for _, t := range s.compound {
		s.addCompound(t)
	}
	return true
}

// readPlain sets the entries of the plain columns, and reports whether their numbers are all finite.
func (s *Single) readPlain() bool {
	z := s.Z.Values
	zero := 0.0 // a NaN or an infinity times 0 is NaN
	for _, c := range s.plain {
		x := *c.x
		z[c.column] = dd.Sum(float64(x*c.scale), -c.shift)
		zero += x * 0
	}
	return zero == 0
}

// checkNumbers reports whether the numbers that are not plain are finite,
// and whether powers that the fit centred together have the same x.
func (s *Single) checkNumbers() bool {
	origins := s.reader.model.Origins
	for _, t := range s.numbers {
		if !dd.Finite(*s.x[t]) || origins != nil && *s.x[t] != *s.x[origins.Variables[t]] {
			return false
		}
	}
	return true
}

// readLevels looks the labels up, and reports whether all are allowed.
func (s *Single) readLevels() bool {
	for _, t := range s.labelled {
		term, text := &s.reader.model.Terms[t], s.inputs[t].labels[0]
		s.levels[t] = term.Codes.Code(text)
		allowsNew := term.Kind == model.Factor && (term.Whole || s.reader.allowsNewLabels)
		if s.levels[t] == label.Unknown && (text == "" || !allowsNew) {
			return false
		}
		if term.Kind == model.Absorbed {
			s.Level = s.levels[t]
		}
	}
	return true
}

// addCompound adds to Z the one column of term t that the row's levels choose, if there is one.
func (s *Single) addCompound(t int) {
	r, m := s.reader, s.reader.model
	place, count := s.place(t)
	j := r.starts[t+1] - count + place
	if j < r.starts[t] {
		return
	}
	v, exp := dd.Of(1), 0
	switch {
	case m.Centred(j):
		for _, l := range m.Origins.Lowerings[j] {
			v, exp = timesPower(v, exp, dd.Sum(*s.x[m.XOf(l.Linear)], -m.Centres[l.Linear]), l.Power)
		}
	case m.Terms[t].Kind != model.Factor:
		v, exp = entry(m, s.inputs, 0, j)
	}
	s.Z.Add(j, v.Ldexp(exp-r.basis.Sums.Axes[j].Exp))
}

// place returns which of term t's columns has the row's value, or a number below 0 for none, and the number of those
// columns. As in an interaction, a factor's reference has no column here.
func (s *Single) place(t int) (place, count int) {
	switch term := &s.reader.model.Terms[t]; {
	case term.Kind == model.Factor && term.Whole:
		return s.levels[t], len(term.Levels)
	case term.Kind == model.Factor:
		return s.levels[t] - 1, len(term.Levels) - 1
	case term.Kind == model.Product:
		first, width := s.place(term.Of[0])
		second, height := s.place(term.Of[1])
		if first < 0 || second < 0 {
			return -1, width * height
		}
		return first + width*second, width * height
	}
	return 0, 1
}

// Missing reports whether the row that was last read holds a NaN or an empty label that is no level.
func (s *Single) Missing() bool {
	isNaN := func(x *float64) bool { return x != nil && math.IsNaN(*x) }
	isBlank := func(t int) bool {
		return s.inputs[t].labels[0] == "" && s.reader.model.Terms[t].Codes.Code("") == label.Unknown
	}
	return slices.ContainsFunc(s.x, isNaN) || slices.ContainsFunc(s.labelled, isBlank)
}

// Complete adds the base to Z, once after each Read. It returns the leverage that the row's absorbed level adds.
func (s *Single) Complete() (leverage dd.Num) {
	basis := s.reader.basis
	for _, e := range s.reader.base {
		s.Z.Add(e.Column, e.Value)
	}
	if basis.Absorbs() {
		basis.Absorbed.Means(&basis.Sums, s.Level, &s.means)
		for _, j := range s.means.Support {
			if j != basis.Y() {
				s.Z.Add(j, s.means.Values[j].Neg())
			}
		}
		_, leverage = basis.Absorbed.Constant(&basis.Sums, s.Level)
	}
	basis.FollowConstant(&s.Z)
	return leverage
}
