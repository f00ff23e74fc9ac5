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
}

func (t *tally) set(o *tally) {
	t.model, t.knownScale = o.model, o.knownScale
	t.sums.Set(&o.sums)
}

var errMixedScales = fmt.Errorf("%w: some rows have Sigmas and some do not; give them for all or for none", ErrDomain)

// admit checks a bare row, the one with that number, and lets the first fix the columns.
func (t *tally) admit(row []float64, y, w, number float64) error {
	switch {
	case t.model != nil && len(row) != len(t.model.columns):
		return fmt.Errorf("%w: row %.0f has %d values, and the rows before it have %d", ErrShape, number, len(row), len(t.model.columns))
	case len(row) == 0:
		return fmt.Errorf("%w: the row is empty", ErrShape)
	case len(row) > MaxColumns:
		return tooManyColumns(len(row))
	case t.knownScale:
		return errMixedScales
	case !dd.Finite(y):
		return check.NotFinite("y", int(number), y)
	case !allFinite(row):
		j := slices.IndexFunc(row, func(v float64) bool { return !dd.Finite(v) })
		return check.NotFinite(fmt.Sprintf("column %d", j), int(number), row[j])
	}
	if t.model == nil {
		t.model = unnamedModel(len(row))
		t.sums.Reset(len(row) + 2)
	}
	return nil
}

// A rowBuffer holds bare rows, by column, until there are enough for a block.
type rowBuffer struct {
	values   []float64 // the columns of M, then y, then the weights
	rows     int
	weighted bool
}

// bufferStride is a little more than a block, so that the columns fall in different sets of the cache.
const bufferStride = gram.BlockRows + 8

func (b *rowBuffer) width() int { return len(b.values)/bufferStride - 2 }

// add stores a row of the buffer's width, unless it returns false because a value is not finite.
func (b *rowBuffer) add(row []float64, y, w float64) bool {
	at, values, carries := b.rows, b.values, exponentPlusOne(y)
	for _, v := range row {
		values[at] = v
		carries |= exponentPlusOne(v)
		at += bufferStride
	}
	if carries>>63 != 0 {
		return false
	}
	values[at], values[at+bufferStride] = y, w
	b.weighted = w != 1 || b.weighted && b.rows > 0
	b.rows++
	return true
}

// addRows adds the buffer's rows, which are all finite, and leaves the buffer as it is.
func (t *tally) addRows(b *rowBuffer) {
	if b.rows == 0 {
		return
	}
	t.keepPolynomials(nil) // a bare row's powers are about 0
	r := plainRows.open()
	r.arena.Reset()
	r.block = gram.Block{Rows: b.rows, Columns: r.block.Columns[:0]}
	for at := 0; at < len(b.values)-bufferStride; at += bufferStride {
		r.block.Columns = append(r.block.Columns, gram.Column{Hi: b.values[at:][:b.rows]})
	}
	if b.weighted {
		r.ws = b.values[len(b.values)-bufferStride:][:b.rows]
	}
	r.weigh()
	t.sums.AddBlock(&r.block, &r.panel)
	r.Close()
}

// plainRows lends a reader that has no options.
var plainRows sample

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
			t.sums.Recentre(p.powers, dd.Of(p.centre))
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
	share := 1 / (1 + dd.Ldexp(t.sums.Weight()/o.sums.Weight(), t.sums.WeightExp-o.sums.WeightExp)) // o's, of the weight
	for k, p := range t.model.polynomials {
		q := o.model.polynomials[slices.IndexFunc(o.model.polynomials, p.sameColumns)]
		mine, mySpread := meanAndSpread(&t.sums, p.powers[0])
		theirs, theirSpread := meanAndSpread(&o.sums, p.powers[0])
		halfGap := (q.centre/2 - p.centre/2) + (theirs/2 - mine/2)
		away := mine + share*halfGap + share*halfGap
		spread := math.Hypot(math.Hypot(math.Sqrt(1-share)*mySpread, math.Sqrt(share)*theirSpread), 2*math.Sqrt(share*(1-share))*halfGap)
		if math.Abs(away) > spread/8 {
			shared[k].centre = roundCentre(p.centre+away, spread)
		}
		t.sums.Recentre(p.powers, dd.Sum(p.centre, -shared[k].centre))
		o.sums.Recentre(p.powers, dd.Sum(q.centre, -shared[k].centre))
	}
	t.model = t.model.withPolynomials(shared)
}

// solve fits the tally, which it may change.
func (t *tally) solve(opts []Option) (*Result, error) {
	f := newFitter()
	defer f.release()
	if err := f.opts.Parse(opts, option.DropDependent, "Solve"); err != nil {
		return nil, err
	}
	if t.model == nil {
		return nil, fmt.Errorf("%w: no rows have been added", ErrTooFewRows)
	}
	f.model = t.model
	r := newResult(len(t.model.columns))
	r.knownScale = t.knownScale
	err := f.solveOnce(r, func() error {
		t.keepPolynomials(f.model.polynomials)
		f.total.Set(&t.sums)
		return nil
	})
	if err == nil {
		f.solution.convert()
		err = f.solution.finish()
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}
