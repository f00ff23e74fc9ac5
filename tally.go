package lsq

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
)

// A tally is some rows' sums, and what their columns mean.
type tally struct {
	model      *model // nil until there is a row
	sums       gram.Sums
	knownScale bool // the rows came with Sigmas
	faded      bool // Forget has made the count less than the number of rows
}

func (t *tally) set(o *tally) {
	t.model, t.knownScale, t.faded = o.model, o.knownScale, o.faded
	t.sums.Set(&o.sums)
}

var errMixedScales = fmt.Errorf("%w: some rows have Sigmas and some do not; give them for all or for none", ErrDomain)

// checkRow checks the bare row with that number, for a model that is nil if there is none yet.
func checkRow(m *model, row []float64, y float64, number int) error {
	switch {
	case m != nil && len(row) != len(m.columns):
		return fmt.Errorf("%w: row %d has %d values, and the rows before it have %d", ErrShape, number, len(row), len(m.columns))
	case len(row) == 0:
		return fmt.Errorf("%w: the row is empty", ErrShape)
	case len(row) > MaxColumns:
		return tooManyColumns(len(row))
	case !dd.Finite(y):
		return check.NotFinite("y", number, y)
	case !allFinite(row):
		j := slices.IndexFunc(row, func(v float64) bool { return !dd.Finite(v) })
		return check.NotFinite(fmt.Sprintf("column %d", j), number, row[j])
	}
	return nil
}

// addRows adds the buffer's rows, and leaves the buffer as it is.
func (t *tally) addRows(b *rowBuffer) {
	if b.rows > 0 {
		t.keepPolynomials(nil) // a bare row's powers are about 0
		b.addTo(&t.sums, 0, designForm)
	}
}

// absorb adds o, which it may change. If it fails, t is as it was.
func (t *tally) absorb(o *tally) error {
	switch {
	case o.sums.Count == 0:
		return nil
	case t.sums.Count+o.sums.Count > 1<<53:
		return tooManyObservations(t.sums.Count + o.sums.Count)
	case t.model == nil:
		t.set(o)
		return nil
	case t.knownScale != o.knownScale:
		return errMixedScales
	}
	named, err := sameColumns(t.model, o.model)
	if err != nil {
		return err
	}
	t.keepPolynomials(o.model.polynomials)
	o.keepPolynomials(t.model.polynomials)
	t.shareCentres(o)
	t.sums.Absorb(&o.sums)
	t.faded = t.faded || o.faded
	if named != nil {
		t.model = named.withPolynomials(t.model.polynomials)
	}
	return nil
}

// sameColumns requires two models to agree. If only the second has names, it returns that.
func sameColumns(a, b *model) (named *model, err error) {
	switch {
	case len(a.columns) != len(b.columns):
		return nil, fmt.Errorf("%w: %d columns cannot be added to %d; if a factor's levels differ, set them with Levels", ErrShape, len(b.columns), len(a.columns))
	case a == b || unnamed(b.terms):
		return nil, nil
	case unnamed(a.terms):
		return b, nil
	case len(a.terms) != len(b.terms):
		return nil, fmt.Errorf("%w: the columns %q cannot be added to %q", ErrShape, b.names(), a.names())
	}
	for k := range a.terms {
		s, t := &a.terms[k], &b.terms[k]
		if s.kind != t.kind || s.power != t.power || s.of != t.of || s.name != t.name && s.name != "" && t.name != "" {
			return nil, fmt.Errorf("%w: %q cannot be added to %q; build each design in the same way", ErrShape, b.termName(k), a.termName(k))
		}
		if !slices.Equal(s.levels, t.levels) {
			return nil, fmt.Errorf("%w: the levels of factor %q differ; set them with Levels", ErrShape, a.termName(k))
		}
	}
	return nil, nil
}

// keepPolynomials goes back to plain powers of x for each polynomial that is not among the given ones.
func (t *tally) keepPolynomials(wanted []polynomial) {
	var kept []polynomial
	for _, p := range t.model.polynomials {
		if slices.ContainsFunc(wanted, p.sameColumns) {
			kept = append(kept, p)
		} else {
			t.sums.Recentre(p.powers, p.base, dd.Of(p.centre))
		}
	}
	if len(kept) != len(t.model.polynomials) {
		t.model = t.model.withPolynomials(kept)
	}
}

func (p polynomial) sameColumns(q polynomial) bool { return slices.Equal(p.powers, q.powers) }

// shareCentres moves both sides' polynomials to one centre: t's, unless the joint mean has left it.
func (t *tally) shareCentres(o *tally) {
	if len(t.model.polynomials) == 0 {
		return
	}
	shared := slices.Clone(t.model.polynomials)
	for k, p := range t.model.polynomials {
		q := o.model.polynomials[slices.IndexFunc(o.model.polynomials, p.sameColumns)]
		myMean, mySpread, myWeight := p.moments(&t.sums)
		theirMean, theirSpread, theirWeight := q.moments(&o.sums)
		share := 1 / (1 + dd.Ldexp(myWeight/theirWeight, t.sums.WeightExp-o.sums.WeightExp)) // o's, of the weight
		if theirWeight == 0 {
			share = 0
		}
		mine, theirs := myMean.Hi, theirMean.Hi
		halfGap := (q.centre/2 - p.centre/2) + (theirs/2 - mine/2)
		away := mine + share*halfGap + share*halfGap
		spread := math.Hypot(math.Hypot(math.Sqrt(1-share)*mySpread, math.Sqrt(share)*theirSpread), 2*math.Sqrt(share*(1-share))*halfGap)
		if math.Abs(away) > spread/8 {
			shared[k].centre = roundCentre(p.centre+away, spread)
		}
		t.sums.Recentre(p.powers, p.base, dd.Sum(p.centre, -shared[k].centre))
		o.sums.Recentre(p.powers, p.base, dd.Sum(q.centre, -shared[k].centre))
	}
	t.model = t.model.withPolynomials(shared)
}

// codeForOnes takes out the reference level of a factor that kept them all, if
// one of the caller's columns has turned out to hold nothing but ones.
func (t *tally) codeForOnes() {
	if t.model == nil {
		return
	}
	reference, _ := t.model.wholeFactor()
	j := findConstant(t.model, &t.sums)
	if a := t.sums.Axes[j]; reference == 0 || j == 0 || t.model.termOf(j).kind != numberTerm || dd.Ldexp(a.Shift, a.Exp) != 1 {
		return
	}
	m := t.model.withPolynomials(nil)
	for _, p := range t.model.polynomials {
		p.powers = slices.Clone(p.powers)
		for k, j := range p.powers {
			if j > reference {
				p.powers[k]--
			}
		}
		if p.base > reference {
			p.base--
		}
		m.polynomials = append(m.polynomials, p)
	}
	m.needsOnes = true
	m.expand() // cannot fail, with one column fewer
	t.model = m
	t.sums.Remove(reference)
}

// solve fits the sums that fill leaves in f.total for f.model. The tally gives the model, and may change.
func (t *tally) solve(opts []Option, r *Result, fill func(f *fitter)) error {
	f := newFitter()
	defer f.release()
	if err := f.opts.Parse(opts, option.Solving, "Solve"); err != nil {
		return err
	}
	if t.model == nil {
		return fmt.Errorf("%w: no rows have been added", ErrTooFewRows)
	}
	f.model, f.faded, r.knownScale = t.model, t.faded, t.knownScale
	return f.solve(r, func() error { fill(f); return nil }, func() error { f.solution.convert(); return nil })
}

// width is the number of columns, or 0 if that is not known yet.
func (t *tally) width() int {
	if t.model == nil {
		return 0
	}
	return len(t.model.columns)
}
