package nonlinear

import (
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/rows"
)

// This file measures how far a model is from linear within the uncertainty of each parameter, so that the intervals of
// the parameters can allow for that.
//
// If the model were linear, the profile of parameter j would run along v = C·eⱼ/√Cⱼⱼ, for the covariance C. Let f′ and
// f″ be the first two derivatives of the model's values along v. To undo f″, the parameters must change by
// −(JᵀJ)⁻¹Jᵀf″·τ²/2. Since f′ = Jv, entry j of that is a bend of
//
//	−f′·f″/‖f′‖²
//
// in the sense of infer.Shape. It takes two evaluations of the model for each parameter, and no J.

// An ordinary fit keeps Wald's intervals. Both limits are empirical.
const (
	leastBend  = 0.15 // below this, a 95% interval loses under a point of coverage to the bend
	leastShare = 0.25 // a standard error below this share of the estimate keeps a 95% interval well clear of 0
)

// withBends returns an ending that has converged, with the bend of each parameter of the curve c, which is the zero
// value for a model of the caller's. The only error is that of the context.
func (p *problem) withBends(end ending, c curve) (ending, error) {
	u := &end.uncertainty
	if u.fit == nil {
		return end, nil
	}
	u.bends = make([]float64, len(end.b))
	covariance := u.fit.Covariance()
	whole := bendMeter{problem: p, b: end.b}
	sample, growth := whole.subsample()
	v := make([]float64, len(end.b))
	for k, j := range u.moving {
		ownBend := 0.0
		if j == 0 && c.movesScale(end.b) && slices.Contains(u.moving, 1) {
			ownBend = c.scaleDirection(v, end.b, u.moving, covariance)
		} else {
			for l, i := range u.moving {
				v[i] = covariance[k][l] / math.Sqrt(covariance[k][k])
			}
		}

		// The subsample can show that a bend is slight, if it has about its share of ‖f′‖, which is σ.
		if sample != nil {
			bend, slope, err := sample.measure(v)
			if err != nil {
				return end.cancelled(), err
			}
			if math.Abs(bend) < leastBend/2 && math.Abs(slope*growth/u.scale-1) < 0.25 {
				u.bends[j] = bend + ownBend
				continue
			}
		}
		bend, _, err := whole.measure(v)
		if err != nil {
			return end.cancelled(), err
		}
		u.bends[j] = bend + ownBend
	}
	return end, nil
}

// scaleDirection sets v to the direction of the profile of the scale at the usual origin, b₀·exp(distance·b₁). It
// returns the bend that this formula adds to the model's. Parameters 0 and 1 must be the first two that move.
func (c curve) scaleDirection(v, b []float64, moving []int, covariance [][]float64) (bend float64) {
	distance := c.family.toUsualOrigin(c.origin)
	lever := b[0] * distance // the gradient of the scale is a multiple of (1, lever)
	for l, i := range moving {
		v[i] = covariance[0][l] + float64(lever*covariance[1][l])
	}
	stdErr := math.Sqrt(v[0] + float64(lever*v[1]))
	for _, i := range moving {
		v[i] /= stdErr
	}
	bend = distance * v[1] * (2*v[0] + float64(lever*v[1])) / stdErr
	if !dd.Finite(bend) { // the fit is perfect, or its variances are out of range
		return 0
	}
	return bend
}

// A bendMeter takes differences of a model along lines through its minimum b.
type bendMeter struct {
	problem *problem
	b       []float64

	// These are made on first use.
	values        []float64 // at b
	first, second []float64 // scratch memory, for each row
	moved         []float64 // scratch memory, for each parameter
}

// subsample returns a meter for a fixed subsample of the rows, or nil if that would save little. A length over all the
// rows is about growth times that over the subsample.
func (m *bendMeter) subsample() (sample *bendMeter, growth float64) {
	const (
		subsampleRows = 1 << 10
		leastStride   = 4
	)
	p := m.problem
	stride := len(p.data.y) / subsampleRows
	if stride < leastStride {
		return nil, 0
	}
	chosen := rows.Subsample(subsampleRows, stride)
	small := *p
	switch model := p.model.(type) {
	case *curveValues:
		small.model = &curveValues{curve: model.curve, x: pick(model.x, chosen), limits: model.limits}
	case separable:
		small.model = model.onRows(chosen)
	default:
		return nil, 0
	}
	small.data = p.data.onRows(chosen)
	return &bendMeter{problem: &small, b: m.b}, math.Sqrt(p.data.count() / small.data.count())
}

// measure returns the bend along v, and ‖f′‖. It shortens its step until the model is nearly linear over it. If there
// is no such step, as at a kink or where rounding hides the noise, both are 0.
func (m *bendMeter) measure(v []float64) (bend, slope float64, err error) {
	const (
		firstStep    = 0.5 // in standard errors
		shortening   = 4
		mostSteps    = 10
		nearlyLinear = 0.1 // the second difference over the first, which leaves an error of about 1% in the bend
	)
	if m.values == nil {
		long := vectors(3, len(m.problem.data.y))
		m.values = long()
		m.first, m.second = long(), long()
		m.moved = make([]float64, len(m.b))
		if err := m.problem.values(m.b, m.values); err != nil {
			return 0, 0, err
		}
	}
	h := firstStep
	for range mostSteps {
		ok, err := m.differences(v, h)
		if err != nil {
			return 0, 0, err
		}
		if ok {
			first, second := norm(m.first), norm(m.second)
			switch {
			case first == 0 || second == 0:
				return 0, first / h, nil
			case second < nearlyLinear*first && dd.Finite(first):
				return -cosine(m.first, m.second, first, second) * (second / first) / h, first / h, nil
			}
		}
		h /= shortening
	}
	return 0, 0, nil
}

// differences sets first to h·f′ and second to h²·f″, along v. It takes a point on each side if the bounds allow, and
// otherwise two on one side. It reports whether they allow either.
func (m *bendMeter) differences(v []float64, h float64) (ok bool, err error) {
	for _, pair := range [...][2]float64{{1, -1}, {1, 2}, {-1, -2}} {
		s, t := pair[0], pair[1]
		if !m.move(v, t*h) || !m.move(v, s*h) {
			continue
		}
		if err := m.problem.values(m.moved, m.first); err != nil {
			return false, err
		}
		m.move(v, t*h)
		if err := m.problem.values(m.moved, m.second); err != nil {
			return false, err
		}
		perS, perT, perGap := 1/s, 1/t, 1/(s-t) // which are exact
		for i, f := range m.values {
			toS, toT := (m.first[i]-f)*perS, (m.second[i]-f)*perT
			half := (toS - toT) * perGap
			m.first[i] = toS - s*half
			m.second[i] = 2 * half
		}
		return true, nil
	}
	return false, nil
}

// move sets moved to b + h·v, and reports whether that is finite and within the bounds.
func (m *bendMeter) move(v []float64, h float64) bool {
	for j, b := range m.b {
		m.moved[j] = b + float64(h*v[j])
		if !dd.Finite(m.moved[j]) || m.problem.box.excludes(j, m.moved[j]) {
			return false
		}
	}
	return true
}

// shape returns the estimates e of the fit with the intervals that its bounds and its curvature call for. The
// coefficients are as the caller sees them, and the curve is the zero value for a model of the caller's.
func (found *record) shape(e infer.Estimates, reported coefficients, c curve) infer.Estimates {
	u := &found.uncertainty
	if u.bends == nil {
		return e
	}
	lower := u.lower
	var shapes []infer.Shape
	meaningless := reported.lackMeaning(c, u)
	for j, b := range reported.values {
		shape := infer.Shape{Bend: u.bends[j]}
		keepsSign := false
		if c.mustBePositive(j, u.lower, u.upper) {
			lower = slices.Clone(lower)
			lower[j] = max(lower[j], 0)
			keepsSign = b > 0
			if b < 0 {
				shape.Bend = math.NaN()
			}
		}
		if j == 0 && c.movesScale(found.b) { // its sign is that of the scale among the data, which may be certain
			keepsSign = len(u.moving) > 0 && u.moving[0] == 0 && u.fit.StdErr()[0] < leastShare*math.Abs(found.b[0])
		}
		if meaningless && reported.stdErr[j] > 0 {
			shape.Bend = math.NaN()
		}
		if keepsSign {
			shape.Domain = infer.OneSign
		}
		nearZero := keepsSign && reported.stdErr[j] > leastShare*math.Abs(b)
		if math.Abs(shape.Bend) < leastBend && !nearZero {
			continue
		}
		if shapes == nil {
			shapes = make([]infer.Shape, len(found.b))
		}
		shapes[j] = shape
	}
	if slices.ContainsFunc(lower, dd.Finite) || slices.ContainsFunc(u.upper, dd.Finite) {
		e = e.Within(lower, u.upper)
	}
	return e.WithFree(reported.free).Shaped(shapes)
}

// lackMeaning reports whether a parameter that must be positive is not, and the height of the curve is also uncertain.
// A Michaelis constant is just below 0 if the curve is clearly saturated at every x, and its limit is then sound.
// With little signal, the curve has instead put its pole among the data to fit the noise.
func (reported coefficients) lackMeaning(c curve, u *uncertainty) bool {
	const clearHeight = 0.1 // its standard error, as a share of it; empirical
	for j, b := range reported.values {
		if b < 0 && c.mustBePositive(j, u.lower, u.upper) {
			return reported.stdErr[0] > clearHeight*math.Abs(reported.values[0])
		}
	}
	return false
}

// mustBePositive reports whether parameter j of a built-in curve has a meaning only above 0.
// Bounds that ask for a negative value, or that name one, overrule that.
func (c curve) mustBePositive(j int, lower, upper []float64) bool {
	namesNegative := upper[j] <= 0 || lower[j] < 0 && dd.Finite(lower[j])
	return c.family != nil && slices.Contains(c.family.positive, j) && !namesNegative
}

// curvatureLines returns the lines of a summary for the 95% intervals that curvature has left open or NaN.
func (r *Result) curvatureLines() (lines []string) {
	u := &r.found.uncertainty
	var open, negative, unknown []int
	lo, hi := r.CoefIntervals(matchedLevel)
	for j, stdErr := range r.StdErr() {
		switch {
		case u.bends == nil || !dd.Finite(stdErr):
		case math.IsInf(hi[j]-lo[j], 1):
			open = append(open, j)
		case !math.IsNaN(lo[j]):
		case r.found.b[j] < 0 && r.model.curve.mustBePositive(j, u.lower, u.upper):
			negative = append(negative, j)
		default:
			unknown = append(unknown, j)
		}
	}
	agreement, advice := "; Profile agrees", "use Bounds, or Profile"
	if r.found.robust { // which does not take the option Profile
		agreement, advice = "", "use Bounds"
	}
	if open != nil {
		lines = append(lines, "the 95% interval is open at one end for "+report.List(r.Names(), open)+
			", as the data sets no limit there"+agreement)
	}
	if negative != nil {
		lines = append(lines, "no interval for "+report.List(r.Names(), negative)+
			": it must be positive, and its estimate is not; "+advice)
	}
	if unknown != nil {
		lines = append(lines, "no interval for "+report.List(r.Names(), unknown)+
			": the model is too curved for so little signal; "+advice)
	}
	return lines
}
