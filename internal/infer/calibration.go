package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/root"
	"github.com/lsq/lsq/internal/rows"
)

// A Calibration is a fitted curve from which an unknown x is to be read, given its y.
type Calibration struct {
	At          func(x float64) float64     // the value of the curve
	StdErr      func(x []float64) []float64 // the standard error of a new observation at each x
	DF          float64                     // the degrees of freedom of those standard errors
	Least, Most float64                     // the range of the x that was fitted
	Edge        float64                     // the x below which the curve has no value; it may be −Inf
	Marks       []float64                   // places where the curve may have a narrow peak
}

const (
	gridSteps = 256    // the range of the data is searched for crossings in this many equal steps
	leastStep = 1e-300 // keeps a step from being 0 when the data has no width
)

// CheckInverse requires a finite value y to solve for, and a valid confidence level.
func CheckInverse(y, level float64) error {
	if !dd.Finite(y) {
		return fmt.Errorf("%w: y is %v", check.ErrNotFinite, y)
	}
	return check.Level(level)
}

// An Unknown describes the noise in a y from which x is to be read. That y is the mean of some replicates.
type Unknown struct {
	weighting  rows.Weighting // Unweighted, ByWeights or BySigmas
	weight     float64        // or the sigma, of one replicate
	replicates float64
}

// NewUnknown returns the unknown that has this weight or sigma, and this count of replicates.
// Each list must hold one positive value.
func NewUnknown(weighting rows.Weighting, weights []float64, counts []int) (Unknown, error) {
	if err := check.Length(weighting.String(), len(weights), 1); err != nil {
		return Unknown{}, err
	}
	if err := check.Length("Counts", len(counts), 1); err != nil {
		return Unknown{}, err
	}
	if err := weighting.Check(0, weights[0]); err != nil {
		return Unknown{}, err
	}
	if weights[0] == 0 || counts[0] < 1 {
		return Unknown{}, fmt.Errorf("%w: the weight and the count of an unknown must be positive", check.ErrDomain)
	}
	return Unknown{weighting: weighting, weight: weights[0], replicates: float64(counts[0])}, nil
}

// Sigma returns the standard deviation of the unknown's y, after a fit in which a row of weight 1 has the standard
// deviation sigma. The fit may have had Weights, or Sigmas and so a known scale. If the unknown is not described
// in the same way, Sigma returns NaN, and an error that says what to pass.
func (u Unknown) Sigma(sigma float64, weighted, knownScale bool) (float64, error) {
	const missing = "%w: the fit had %v, so x has an interval only if you pass %[2]v for this y too"
	switch {
	case knownScale && u.weighting == rows.BySigmas:
		return u.weight / math.Sqrt(u.replicates), nil
	case knownScale:
		return math.NaN(), fmt.Errorf(missing, check.ErrDomain, rows.BySigmas)
	case weighted && u.weighting != rows.ByWeights:
		return math.NaN(), fmt.Errorf(missing, check.ErrDomain, rows.ByWeights)
	case u.weighting == rows.BySigmas:
		return math.NaN(), fmt.Errorf("%w: this y can have Sigmas only if the fit had them", check.ErrDomain)
	}
	return sigma / math.Sqrt(u.weight) / math.Sqrt(u.replicates), nil
}

// noCrossing returns the error for a curve that never has the value y.
func noCrossing(y float64) error {
	return fmt.Errorf("%w: the curve never has the value %v, within the data or as it goes on from there",
		check.ErrDomain, y)
}

// Inverse returns the x at which the curve has the value y, and the least and the greatest x whose prediction
// intervals hold y.
func (c *Calibration) Inverse(y, level float64) (x, lo, hi float64, err error) {
	grid := c.grid()
	x, err = c.solve(y, grid)
	if err != nil {
		return math.NaN(), math.NaN(), math.NaN(), err
	}
	lo, hi = c.interval(x, y, level, grid)
	return x, lo, hi, nil
}

// covers reports whether x is within the range of the data.
func (c *Calibration) covers(x float64) bool { return c.Least <= x && x <= c.Most }

// stdErrAt returns the standard error of a new observation at x.
func (c *Calibration) stdErrAt(x float64) float64 { return c.StdErr([]float64{x})[0] }

// solve returns the one x at which the curve has the value y. A crossing within the data counts first, and
// otherwise one that the curve reaches from an end of the data without turning.
func (c *Calibration) solve(y float64, grid []float64) (float64, error) {
	gap := func(x float64) float64 { return c.At(x) - y }
	found := crossings(gap, grid)
	for _, end := range [...]struct{ x, outward float64 }{{c.Least, -1}, {c.Most, +1}} {
		if slices.ContainsFunc(found, c.covers) {
			break
		}
		if beyond := crossings(gap, c.walk(y, end.x, end.outward)); len(beyond) > 0 {
			found = append(found, beyond[0])
		}
	}
	switch len(found) {
	case 0:
		return 0, noCrossing(y)
	case 1:
		return found[0] + 0, nil // adding 0 turns −0 into 0
	}
	return 0, fmt.Errorf("%w: the curve has the value %v at several x, such as %s and %s; "+
		"fit only a part that rises or falls",
		check.ErrSingular, y, report.Number(found[0]), report.Number(found[len(found)-1]))
}

// interval returns the least and the greatest abscissa whose prediction intervals hold y. The curve has the
// value y at x.
func (c *Calibration) interval(x, y, level float64, grid []float64) (lo, hi float64) {
	// These settings of the search are empirical.
	const (
		leastWidth   = 1e-13 // of |x|, for data that has next to no width
		leastReach   = 1e-9  // of the width, for an x at the lower end of the data
		firstStrides = 1024  // the first stride is this many times shorter than the reach
		mostWidths   = 1e9   // an end that is further away is taken to be open
		tolerance    = 1e-12
		mostGrowth   = 1e100 // a standard error that has grown so much is about to overflow
		mostStdErr   = 1e300
	)
	critical := dist.Critical(level, c.DF)
	stdErr := c.stdErrAt(x)
	switch {
	case math.IsNaN(stdErr + critical):
		return math.NaN(), math.NaN()
	case stdErr == 0:
		return x, x
	}

	// Other parts of the data may hold y too, so the search starts from the outermost of them.
	lo, hi = x, x
	for k, se := range c.StdErr(grid) {
		if math.Abs(c.At(grid[k])-y) < critical*se {
			lo, hi = min(lo, grid[k]), max(hi, grid[k])
		}
	}

	width := max(c.Most-c.Least, math.Abs(x-c.Least), leastWidth*math.Abs(x), leastStep)
	reach := min(width, max(math.Abs(x-c.Least), width*leastReach))
	miss := func(at float64) float64 { return math.Abs(c.At(at)-y)/c.stdErrAt(at) - critical }
	findEnd := func(from, outward, bound float64) float64 {
		search := root.Search{
			From:      from,
			Miss:      min(miss(from), 0),
			Stride:    outward * max(reach/firstStrides, 4*dd.U*math.Abs(from)),
			Bound:     bound,
			Far:       mostWidths * width,
			Tolerance: tolerance,
		}
		end, _ := search.Find(miss) // if the search fails, it stops where the curve's values end
		if c.stdErrAt(end) > min(mostGrowth*stdErr, mostStdErr) {
			return bound // only overflow has ended the interval
		}
		return end
	}
	return findEnd(lo, -1, c.Edge), findEnd(hi, +1, math.Inf(1))
}

// grid returns the points within the data at which the curve is examined, in order. Most are evenly spaced.
// Doses often span decades, so an x that is never negative also gets points in even ratios towards 0.
func (c *Calibration) grid() (points []float64) {
	const (
		firstSteps = 8     // the ratios begin this many even steps from 0
		ratio      = 1.25  // between neighbouring points from there down
		leastShare = 1e-12 // of the greatest x, where they end
	)
	for k := 0.0; k <= gridSteps; k++ {
		points = append(points, c.Least*(1-k/gridSteps)+c.Most*(k/gridSteps))
	}
	if c.Least >= 0 {
		for x := c.Most / gridSteps * firstSteps; x > max(c.Least, leastShare*c.Most); x /= ratio {
			points = append(points, x)
		}
	}
	points = append(points, c.Marks...)
	points = slices.DeleteFunc(points, func(x float64) bool { return !c.covers(x) })
	slices.Sort(points)
	return slices.Compact(points)
}

// walk returns points at ever longer steps outward from an end of the data, in the direction of sign. It
// stops after the first step that passes y, or that takes the curve further from y. It returns nil if y is an
// asymptote.
func (c *Calibration) walk(y, from, sign float64) []float64 {
	const (
		growth     = 1.5
		retreat    = 6     // with the growth that follows, this cuts a step to a quarter
		mostPoints = 4000  // enough for that growth to cross the whole range of float64
		fewUlps    = 1e-15 // a first step of this share of x is sure to move it
	)
	points := []float64{from}
	before := c.At(from)
	step := sign * max((c.Most-c.Least)/gridSteps, fewUlps*math.Abs(from), leastStep)
	for ; len(points) < mostPoints; step *= growth {
		x := max(c.Edge, from+step)
		v := c.At(x)
		if x == from || math.IsInf(x, 0) {
			break
		}
		if math.IsNaN(v) { // x is outside the curve's domain, so close in on the edge of that
			step /= retreat
			continue
		}
		points = append(points, x)
		turned := (v-before)*math.Copysign(1, before-y) > 0
		passed := before == y || (v < y) != (before < y)
		if turned || passed {
			break
		}
		from, before = x, v
	}
	if c.levelsOff(y, points) {
		return nil
	}
	return points
}

// levelsOff reports whether the curve has the value y at the last point of a walk, and also further on or at
// the point before. Then y is an asymptote, which only rounding reaches.
func (c *Calibration) levelsOff(y float64, points []float64) bool {
	n := len(points)
	last := points[n-1]
	if c.At(last) != y {
		return false
	}
	if n > 1 && c.At(2*last-points[0]) == y {
		return true
	}
	return n > 2 && c.At(points[n-2]) == y
}

// crossings returns the roots of gap among points that are in order. Where the values approach 0 and turn
// back, it looks for a pair of roots between the points.
func crossings(gap func(float64) float64, points []float64) (roots []float64) {
	values := make([]float64, len(points))
	for k, x := range points {
		values[k] = gap(x)
	}
	addRootBetween := func(a, b float64) {
		x := root.Bisect(gap, a, b)
		if math.Abs(gap(x)) <= min(math.Abs(gap(a)), math.Abs(gap(b))) { // otherwise the sign changes at a pole
			roots = append(roots, x)
		}
	}
	for k, v := range values {
		sign := math.Copysign(1, v)
		switch {
		case v == 0:
			roots = append(roots, points[k])
		case k+1 == len(points): // no interval follows the last point
		case sign*values[k+1] < 0:
			addRootBetween(points[k], points[k+1])
		case k > 0 && sign*values[k-1] > sign*v && sign*values[k+1] >= sign*v: // v is nearer 0 than its neighbours
			turn := root.Lowest(func(x float64) float64 { return sign * gap(x) }, points[k-1], points[k+1])
			if nearest := sign * gap(turn); nearest == 0 {
				roots = append(roots, turn)
			} else if nearest < 0 {
				addRootBetween(points[k-1], turn)
				addRootBetween(turn, points[k+1])
			}
		}
	}
	return roots
}

// Inverse returns the x at which a fitted curve has the value y, and the least and the greatest x whose
// prediction intervals hold y. A line is solved in closed form, and a polynomial by a search.
func (f *Fit) Inverse(y, level float64, unknown Unknown) (x, lo, hi float64, err error) {
	nan := math.NaN()
	if f == None {
		return nan, nan, nan, check.ErrNoFit
	}
	if err := CheckInverse(y, level); err != nil {
		return nan, nan, nan, err
	}
	sigma, noSigma := unknown.Sigma(f.noiseSigma(), f.solution.Weighted, f.solution.KnownScale)
	switch m := f.solution.Model; {
	case m.Width() < 2, m.Form.LogY() && y <= 0:
		return nan, nan, nan, noCrossing(y)
	case m.Width() == 2:
		x, lo, hi, err = f.invertLine(y, level, sigma)
	default:
		x, lo, hi, err = f.calibration(sigma).Inverse(y, level)
	}
	if err == nil && noSigma != nil {
		return x, nan, nan, noSigma
	}
	if err == nil && f.free() != nil {
		lo, hi = f.freeRange(x, y, level, sigma)
	}
	return x, lo, hi, err
}

// freeRange returns the range of [Fit.Inverse] for a curve on which a bound acts, and which has the value y at x.
func (f *Fit) freeRange(x, y, level, sigma float64) (lo, hi float64) {
	free := f.free()
	if f.solution.Model.Width() == 2 {
		// The range spans the free fit's about its own x, and about this one. Each is NaN if it fails.
		_, lo, hi, _ = free.invertLine(y, level, sigma)
		_, loHere, hiHere, _ := free.invertLine(free.At(x), level, sigma)
		return min(lo, loHere), max(hi, hiHere)
	}

	// A free polynomial may have the value y twice, or never. A prediction interval spans one about each
	// curve, so it holds y if it does so about the value between the two curves that is nearest to y.
	c := free.calibration(sigma)
	c.At = func(t float64) float64 {
		bounded, unbounded := f.At(t), free.At(t)
		return max(min(bounded, unbounded), min(y, max(bounded, unbounded)))
	}
	return c.interval(x, y, level, c.grid())
}

// calibration returns a fitted polynomial as a curve to read an x from, for a y with the standard deviation sigma.
func (f *Fit) calibration(sigma float64) *Calibration {
	x, u := &f.solution, f.uncertainty()
	c := &Calibration{
		At:    f.At,
		DF:    u.df,
		Least: x.Span[0],
		Most:  x.Span[1],
		Edge:  math.Inf(-1),
	}
	if c.Least == c.Most {
		// Version 1 of the saved form has no range, so take that of a uniform x with the same mean and variance.
		mean, sd := x.CurveMoments()
		c.Least, c.Most = mean.Hi-math.Sqrt(3)*sd, mean.Hi+math.Sqrt(3)*sd
	}
	var z gram.Vector
	var work []dd.Num
	c.StdErr = func(at []float64) (stdErr []float64) {
		for _, t := range at {
			z.Values = x.CurveRow(z.Values[:0], dd.Of(t))
			stdErr = append(stdErr, math.Hypot(u.fittedStdErr(x, &z, dd.Num{}, &work), sigma))
		}
		return stdErr
	}
	return c
}
