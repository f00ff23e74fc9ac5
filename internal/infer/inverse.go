package infer

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/root"
)

// A Calibration is a fitted curve, from which an x is to be read.
type Calibration struct {
	At          func(x float64) float64
	Errors      func(x []float64) []float64 // the standard error of a new observation at each
	DF          float64
	Least, Most float64   // of the x that was fitted
	Edge        float64   // below which the curve has no value; it may be −Inf
	Marks       []float64 // where it may have a narrow peak
}

// CheckInverse checks the arguments of an inverse.
func CheckInverse(y, level float64) error {
	if !dd.Finite(y) {
		return fmt.Errorf("%w: y is %v", check.ErrNotFinite, y)
	}
	return check.Level(level)
}

// ErrUnknownSigma is the error of an interval for an observation whose sigma cannot be passed.
var ErrUnknownSigma = fmt.Errorf("%w: the fit had Sigmas, and that of this y is not known, so x has no interval; fit with Weights, of which 1 is that of the unknowns", check.ErrDomain)

func noCrossing(y float64) error {
	return fmt.Errorf("%w: the curve never has the value %v, within the data or as it goes on from there", check.ErrDomain, y)
}

// Inverse returns the x at which the curve has the value y, and the least and the most x whose prediction intervals hold y.
// A crossing within the data counts first, and otherwise one that the curve reaches from an end of the data without turning.
func (c *Calibration) Inverse(y, level float64) (x, lo, hi float64, err error) {
	nan, nodes, gap := math.NaN(), c.nodes(), func(x float64) float64 { return c.At(x) - y }
	found := crossings(gap, nodes)
	for side := 0; side < 2 && !slices.ContainsFunc(found, func(x float64) bool { return c.Least <= x && x <= c.Most }); side++ {
		beyond := crossings(gap, c.walk(y, [...]float64{c.Least, c.Most}[side], float64(2*side-1)))
		found = append(found, beyond[:min(1, len(beyond))]...)
	}
	switch len(found) {
	case 0:
		return nan, nan, nan, noCrossing(y)
	case 1:
		x = found[0] + 0
	default:
		return nan, nan, nan, fmt.Errorf("%w: the curve has the value %v at several x, such as %s and %s; fit only a part that rises or falls",
			check.ErrSingular, y, report.Number(found[0]), report.Number(found[len(found)-1]))
	}

	critical, own := dist.Critical(level, c.DF), c.Errors([]float64{x})[0]
	switch {
	case math.IsNaN(own + critical):
		return x, nan, nan, nil
	case own == 0:
		return x, x, x, nil
	}
	lo, hi = x, x
	for k, sd := range c.Errors(nodes) { // other parts of the data may hold y too
		if math.Abs(gap(nodes[k])) < critical*sd {
			lo, hi = min(lo, nodes[k]), max(hi, nodes[k])
		}
	}
	miss := func(x float64) float64 { return math.Abs(gap(x))/c.Errors([]float64{x})[0] - critical }
	width := max(c.Most-c.Least, math.Abs(x-c.Least), 1e-13*math.Abs(x), 1e-300)
	stride := min(width, max(math.Abs(x-c.Least), width*1e-9)) / 1024
	end := func(from, stride, bound float64) float64 {
		at, _ := root.Search{From: from, Miss: min(miss(from), 0), Stride: math.Copysign(max(math.Abs(stride), 4*dd.U*math.Abs(from)), stride), Bound: bound, Far: 1e9 * width, Tolerance: 1e-12}.Find(miss)
		if c.Errors([]float64{at})[0] > min(1e100*own, 1e300) { // only overflow has ended it
			return bound
		}
		return at // which may be where the curve's values end
	}
	return x, end(lo, -stride, c.Edge), end(hi, stride, math.Inf(1)), nil
}

// nodes are evenly spaced over the data. Since doses span decades, some are also in even ratios down from the largest.
func (c *Calibration) nodes() (nodes []float64) {
	const steps = 256
	for k := 0.0; k <= steps; k++ {
		nodes = append(nodes, c.Least*(1-k/steps)+c.Most*(k/steps))
	}
	for x := c.Most / steps * 8; c.Least >= 0 && x > max(c.Least, 1e-12*c.Most); x /= 1.25 {
		nodes = append(nodes, x)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(append(nodes, c.Marks...), func(x float64) bool { return !(c.Least <= x && x <= c.Most) }))))
}

// walk lists ever longer steps from an end of the data, for as long as they take the curve no further from y, and one more.
func (c *Calibration) walk(y, from, sign float64) []float64 {
	nodes, before := []float64{from}, c.At(from)
	for step := sign * max((c.Most-c.Least)/256, 1e-15*math.Abs(from), 1e-300); len(nodes) < 4000; step *= 1.5 {
		x := max(c.Edge, from+step)
		v := c.At(x)
		if x == from || math.IsInf(x, 0) {
			break
		} else if math.IsNaN(v) { // beyond the curve's domain, whose edge it then nears
			step /= 6
			continue
		}
		turned := (v-before)*math.Copysign(1, before-y) > 0
		if nodes = append(nodes, x); turned || before == y || (v < y) != (before < y) {
			break
		}
		from, before = x, v
	}
	if n := len(nodes); c.At(nodes[n-1]) == y && (n > 1 && c.At(2*nodes[n-1]-nodes[0]) == y || n > 2 && c.At(nodes[n-2]) == y) { // y is a limit, which only rounding reaches
		return nil
	}
	return nodes
}

// crossings returns the roots among nodes that are in order. Where the values turn back before 0, it looks for a pair between the nodes.
func crossings(gap func(float64) float64, nodes []float64) (roots []float64) {
	values := make([]float64, len(nodes))
	for k, x := range nodes {
		values[k] = gap(x)
	}
	between := func(a, b float64) {
		if x := root.Bisect(gap, a, b); math.Abs(gap(x)) <= min(math.Abs(gap(a)), math.Abs(gap(b))) { // and not a pole
			roots = append(roots, x)
		}
	}
	for k, v := range values {
		sign := math.Copysign(1, v)
		switch {
		case v == 0:
			roots = append(roots, nodes[k])
		case k+1 == len(nodes):
		case sign*values[k+1] < 0:
			between(nodes[k], nodes[k+1])
		case k > 0 && sign*values[k-1] > sign*v && sign*values[k+1] >= sign*v:
			if turn := root.Lowest(func(x float64) float64 { return sign * gap(x) }, nodes[k-1], nodes[k+1]); gap(turn) == 0 {
				roots = append(roots, turn)
			} else if sign*gap(turn) < 0 {
				between(nodes[k-1], turn)
				between(turn, nodes[k+1])
			}
		}
	}
	return roots
}

// Inverse is that of a linear curve.
func (f *Fit) Inverse(y, level float64) (x, lo, hi float64, err error) {
	nan, s := math.NaN(), &f.solution
	if err = CheckInverse(y, level); f == None {
		err = check.ErrNoFit
	} else if err == nil && (s.Model.Width() < 2 || s.Model.Form.LogY() && y <= 0) {
		err = noCrossing(y)
	}
	switch {
	case err != nil:
		return nan, nan, nan, err
	case s.Model.Width() == 2:
		x, lo, hi, err = f.invertLine(y, level)
	default:
		x, lo, hi, err = f.calibration().Inverse(y, level)
	}
	if err == nil && s.KnownScale {
		return x, nan, nan, ErrUnknownSigma
	}
	return x, lo, hi, err
}

func (f *Fit) calibration() *Calibration {
	x, u, sigma := &f.solution, f.uncertainty(), f.Score().Sigma()
	c := &Calibration{At: f.At, DF: u.df, Least: x.Span[0], Most: x.Span[1], Edge: math.Inf(-1)}
	if c.Least == c.Most { // version 1 did not save those, so they are the ends of an even spread
		mean, sd := x.CurveMoments()
		c.Least, c.Most = mean.Hi-math.Sqrt(3)*sd, mean.Hi+math.Sqrt(3)*sd
	}
	var z gram.Vector
	var work []dd.Num
	c.Errors = func(at []float64) (errors []float64) {
		for _, t := range at {
			z.Values = x.CurveRow(z.Values[:0], dd.Of(t))
			errors = append(errors, math.Hypot(u.fittedError(x, &z, dd.Num{}, &work), sigma))
		}
		return errors
	}
	return c
}

// invertLine is Fieller's interval. If the slope may be 0, the x that hold y reach to infinity both ways.
func (f *Fit) invertLine(y, level float64) (x, lo, hi float64, err error) {
	s, nan, target := &f.solution, math.NaN(), dd.Of(y)
	if s.Model.Form.LogY() {
		target = dd.Of(kernel.Log(y))
	}
	gap, slope := f.lineGap(dd.Num{}, target), s.Gamma[gram.LineX]
	z := gap.Neg().Div(slope)
	place := func(d float64) float64 {
		v := dd.Of(d)
		if dd.Finite(d) {
			v = f.abscissaOf(z.Plus(d))
		}
		if s.Model.Form == model.PowerForm {
			return v.Exp()
		}
		return v.Hi + 0
	}
	switch {
	case slope.Hi == 0 && gap.Hi == 0:
		return nan, nan, nan, fmt.Errorf("%w: the curve is flat, and has the value %v at every x", check.ErrSingular, y)
	case !dd.Finite(z.Hi) || !dd.Finite(place(0)):
		return nan, nan, nan, noCrossing(y)
	}
	own := dd.Ldexp(f.Score().Sigma(), -s.YAxis().Exp)
	b := f.bandAt(z, level, own)
	if lo, hi = b.meets(0, slope.Hi); slope.Hi*slope.Hi <= b.v2 {
		lo, hi = math.Inf(-1), math.Inf(1)
	}
	return place(0), place(lo), place(hi), nil
}

// lineGap returns a line's value at the working abscissa z, less a target, in the units of the sums.
func (f *Fit) lineGap(z, target dd.Num) dd.Num {
	s := &f.solution
	return s.Gamma[gram.Ones].AddMul(s.Gamma[gram.LineX], z).Sub(target.Ldexp(-s.YAxis().Exp).Plus(-s.YAxis().Shift))
}

// abscissaOf leads back from a working one.
func (f *Fit) abscissaOf(z dd.Num) dd.Num {
	axis := f.solution.Sums.Axes[gram.LineX]
	return z.Plus(axis.Shift).Ldexp(axis.Exp).Plus(f.solution.CurveCentre())
}

// A band about a line has the squared half-width v0 + 2·v1·d + v2·d², at the distance d from some point. det is v0·v2 − v1².
type band struct{ v0, v1, v2, det float64 }

// bandAt returns the one about z, for an observation with that standard deviation of its own.
func (f *Fit) bandAt(z dd.Num, level, own float64) band {
	u, y := f.uncertainty(), f.solution.Y()
	g, critical := u.Matrix(), dist.Critical(level, u.df)
	k := u.scale.Ldexp(u.exp).Times(critical)
	if k = k.Mul(k); u.blind != nil {
		k = dd.Of(math.NaN())
	}
	g00, g01, g11 := g[0].Mul(k).Plus(own*critical*own*critical), g[gram.LineX].Mul(k), g[gram.LineX*y+gram.LineX].Mul(k)
	v1 := g01.AddMul(g11, z)
	return band{g00.AddMul(g01.Add(v1), z).Hi, v1.Hi, g11.Hi, g00.Mul(g11).Sub(g01.Mul(g01)).Hi}
}

// meets returns the distances, in order, at which an edge of the band is 0, for the line gap + slope·d. They are NaN if it never is.
func (b band) meets(gap, slope float64) (first, second float64) {
	// (gap + slope·d)² = v0 + 2·v1·d + v2·d², with the parts of the discriminant that cancel left out.
	a, half, c := slope*slope-b.v2, gap*slope-b.v1, gap*gap-b.v0
	q := -(half + math.Copysign(math.Sqrt(slope*slope*b.v0-2*gap*slope*b.v1+gap*gap*b.v2-b.det), half))
	if q == 0 {
		return 0, 0
	}
	return min(q/a, c/q), max(q/a, c/q)
}
