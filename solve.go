package lsq

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

// A solution finds the coefficients of a result, and bounds their errors.
//
// One number carries the bound. The drift is at least ‖Z(γ − γ*)‖, the length
// of the error in the fitted values, and then |γⱼ − γ*ⱼ| ≤ reach[j]·drift.
type solution struct {
	system
	r *Result

	gain     float64 // a solve by the factors is off by at most this share of its answer's drift
	drift    float64
	rssError float64

	// Indexed like γ. The caller's coefficients and their bounds are as toCaller leaves them.
	coef, bounds, step []dd.Num
	least, most        []float64 // bounds on the lengths of the caller's columns
	exps               []int
	scale, callerScale float64 // the contract's T, for the centred columns and for the caller's
}

const (
	negligible = 0.4e-18 // of T: the contract's "too small to matter", with room to spare
	withinUlp  = 0x1p-56 // a relative error that leaves the rounded value within one ulp
)

// first solves the normal equations in r.sums.
//
// The sums and the elimination perturb entry (i, j) by at most eᵢeⱼ. The
// perturbed equations leave a residual of at most eᵢ·B in row i, for
// B = e_y + Σ eⱼ|γⱼ|, and a unit residual in row i is a drift of reach[i].
// So the drift is at most A·B/(1 − A²), for A = Σ eᵢ·reach[i].
func (s *solution) first(r *Result, drop bool) error {
	s.r = r
	r.normalise()
	if err := s.factor(&r.basis, rankRule{drop: drop}); err != nil {
		return err
	}
	y, sums := r.y(), &r.sums
	r.dropped = nil
	for _, a := range s.aliases {
		r.dropped = append(r.dropped, a.column)
	}
	right := sums.G[gram.Triangle(y):]
	r.rss, r.tss = right[y], right[y]
	if r.implied() {
		shift := sums.Axes[y].Shift
		r.tss = r.tss.Add(right[0].Scaled(2).Add(sums.G[0].Times(shift)).Times(shift))
	} else if r.constant != 0 {
		r.tss = r.tss.AddMul(right[0].Neg(), right[0].Div(sums.G[0]))
	}
	right = s.lessHeld(right[:y])
	r.gamma = append(r.gamma[:0], right...)
	s.solve(r.gamma)

	rounding := 12 * dd.U2 * float64(y+2)
	e := func(j int) float64 { return math.Sqrt(sums.Axes[j].Err + rounding*sums.Square(j)) }
	a, b, reaches := 0.0, e(y), 0.0
	for _, j := range s.unknowns {
		ej := e(j)
		a, b, reaches = a+ej*s.reach[j], b+ej*math.Abs(r.gamma[j].Hi), reaches+s.reach[j]
		r.rss = r.rss.AddMul(r.gamma[j].Neg(), right[j])
	}
	for k, j := range r.held() {
		r.gamma[j] = r.heldGamma(k)
		b += e(j) * math.Abs(r.gamma[j].Hi)
		r.rss = r.rss.AddMul(r.gamma[j].Neg(), right[j].Add(sums.At(y, j)))
	}
	// Cramer's rule moves each of at most three terms by slip·mass.
	mass := s.mass()
	s.gain, s.drift, s.rssError = 1, math.Inf(1), b*b+3*s.slip*mass*mass
	if a*a < 0.5 {
		s.gain = a*a/(1-a*a) + 6*s.slip*reaches
		s.drift = a*b/(1-a*a) + 3*s.slip*mass
		s.rssError += s.drift * s.drift
	}
	s.least, s.most = gram.Zeroed(s.least, y), gram.Zeroed(s.most, y)
	r.lengths(s.least, s.most)
	return nil
}

// mass is ‖y‖ + Σ|γⱼ|·‖zⱼ‖: the size of what cancels in a residual.
func (s *solution) mass() float64 {
	mass := math.Sqrt(s.sums.Square(s.r.y()))
	for j, g := range s.r.gamma {
		mass += math.Abs(g.Hi) * math.Sqrt(s.sums.Square(j))
	}
	return mass
}

// bound is the most by which γⱼ can be off.
func (s *solution) bound(j int) float64 {
	if s.reach[j] == 0 {
		return 0
	}
	return s.reach[j] * s.drift
}

// convert brings the caller's coefficients, their bounds and the scales up to date with γ.
func (s *solution) convert() {
	r := s.r
	s.coef, s.bounds = append(s.coef[:0], r.gamma...), gram.Zeroed(s.bounds, len(r.gamma))
	s.scale = math.Sqrt(s.centred(r.y()))
	for j, g := range r.gamma {
		size := math.Abs(g.Hi)
		s.bounds[j].Hi = min(s.bound(j), 1e100) + 0x1p-98*size // the second term is toCaller's own rounding
		if j != 0 {
			s.scale = max(s.scale, size*math.Sqrt(s.centred(j)))
		}
	}
	if r.constant != 0 {
		s.coef[0] = s.coef[0].Plus(r.sums.Axes[r.y()].Shift)
	}
	r.toCaller(s.coef, false)
	r.toCaller(s.bounds, true)
	s.callerScale = math.Sqrt(r.sums.Uncentred(r.y()))
	for j, c := range s.coef {
		s.callerScale = max(s.callerScale, math.Abs(c.Hi)*s.least[j])
	}
}

// promised reports whether the bounds meet rule 1 of the contract, both in the
// caller's columns and in the centred ones, so that an origin changes nothing.
func (s *solution) promised() bool {
	s.convert()
	for _, j := range s.unknowns {
		if b := s.bound(j); b > withinUlp*math.Abs(s.r.gamma[j].Hi) && b*math.Sqrt(s.centred(j)) > negligible*s.scale {
			return false
		}
	}
	for j, b := range s.bounds {
		if b.Hi > withinUlp*math.Abs(s.coef[j].Hi) && b.Hi*s.most[j] > negligible*s.callerScale {
			return false
		}
	}
	return true
}

// knowsRSS reports whether the residual sum of squares is good to its last digit.
func (s *solution) knowsRSS() bool {
	return s.rssError <= dd.U*s.r.rss.Hi || s.r.interpolates()
}

// interpolates reports whether the fit must pass through every row.
func (r *Result) interpolates() bool { return r.df() == 0 && r.constraints == nil }

// refine goes over the rows again until the bounds are met.
//
// A pass finds g = Zᵀr to three doubles, and the step δ = G⁻¹g has the drift
// √(gᵀδ). What is left after it is at most gain times that, plus the noise of
// computing r in double-double. Where the bound on the gain says nothing, the
// steps must be seen to halve, and then what is left is less than the last.
func (s *solution) refine(rows *sample) error {
	r, y := s.r, s.r.y()
	previous := math.Inf(1)
	for met := s.promised(); !met || !s.knowsRSS(); met = s.promised() {
		rows.triple = rows.triple || !met
		if err := rows.sumResiduals(&r.sums, r.gamma); err != nil {
			return err
		}
		r.penalise(rows.gradient)
		s.step = s.step[:0]
		for _, g := range rows.gradient[:y] {
			s.step = append(s.step, g.Num())
		}
		s.solve(s.step)
		var gained dd.Num
		for _, j := range s.unknowns {
			gained = gained.AddMul(s.step[j], rows.gradient[j].Num())
			r.gamma[j] = r.gamma[j].Add(s.step[j])
		}
		r.rss = rows.gradient[y].Num().Sub(gained)

		moved, noise := math.Sqrt(math.Abs(gained.Hi)), s.noise()
		s.drift = min(s.gain*moved+noise, s.drift+noise)
		s.rssError = s.gain*moved*moved + noise*noise
		stalled := !(moved <= previous/2)
		if s.gain*moved*moved <= noise*noise && (s.gain*moved <= noise || met) || stalled && moved <= 64*noise {
			s.convert()
			break
		}
		if stalled {
			return fmt.Errorf("%w: the columns are too nearly dependent for an accurate answer, or the data changed during the fit", ErrSingular)
		}
		previous = moved
	}
	return nil
}

// noise is the drift that refinement cannot remove: the rounding of the residuals, and of Zᵀr.
func (s *solution) noise() float64 {
	reach := 0.0
	for _, h := range s.reach {
		reach = max(reach, h)
	}
	return 4*dd.U2*s.mass() + 1e-45*reach*math.Sqrt(max(0, s.r.rss.Hi))
}

// finish rounds the coefficients. What is smaller than both its own error
// bound and the contract's tolerance is reported as 0.
func (s *solution) finish(faded bool) error {
	r := s.r
	zeroed := false
	for _, j := range s.unknowns {
		size := math.Abs(r.gamma[j].Hi)
		if size != 0 && size <= s.bound(j) && size*math.Sqrt(s.centred(j)) <= negligible*s.scale {
			r.gamma[j], zeroed = dd.Num{}, true
		}
	}
	if zeroed {
		s.drift *= 2
		s.convert()
	}
	r.rss = r.rss.Sub(r.penalty())
	if r.rss.Hi <= s.rssError && (s.rssError <= 1e-20*r.tss.Hi || r.rss.Hi < 0) || r.interpolates() && !faded {
		r.rss = dd.Num{}
	}
	if r.constraints == nil && (r.rank() == r.constants() || r.tss.Sub(r.rss).Hi <= 1e-27*r.tss.Hi) {
		r.tss = r.rss // nothing is explained
	}

	s.exps = r.exps(s.exps[:0])
	r.coef, r.relativeError = r.coef[:0], 0
	for j := 1; j < r.y(); j++ {
		rounded, off := dd.Ldexp(s.rounded(j), s.exps[j])+0, s.bounds[j].Hi
		if !dd.Finite(rounded) {
			return fmt.Errorf("%w: the coefficient of %q overflows; rescale or centre the data", ErrNotFinite, r.model.name(j-1))
		}
		r.coef = append(r.coef, rounded)
		off += math.Abs(dd.Ldexp(rounded, -s.exps[j]) - s.coef[j].Hi) // lost to the zeroing or to underflow
		if off != 0 {
			r.relativeError = max(r.relativeError, off*s.most[j]/s.callerScale)
		}
	}
	for _, p := range r.model.polynomials {
		for _, j := range p.powers {
			if b := s.bound(j); b != 0 {
				r.relativeError = max(r.relativeError, b*math.Sqrt(r.sums.Uncentred(j))/s.scale)
			}
		}
	}
	if !(r.relativeError < 1) { // or NaN, where the bounds overflow
		r.relativeError = 1
	}
	return nil
}

// rounded returns the caller's coefficient j, in the units of toCaller.
func (s *solution) rounded(j int) float64 {
	if size := math.Abs(s.coef[j].Hi); size <= s.bounds[j].Hi && size*s.most[j] <= negligible*s.callerScale {
		return 0
	}
	return s.coef[j].Hi
}

// droppedALevel reports whether a dropped column is among those that the implied constant is added to.
func (r *Result) droppedALevel() bool {
	if len(r.dropped) == 0 || !r.implied() {
		return false
	}
	from, to := r.model.wholeFactor()
	return slices.ContainsFunc(r.dropped, func(j int) bool { return from <= j && j < to })
}

// spoilt returns the model without the polynomials that cannot be solved about
// a centre, or nil if all can. Expanding (x − centre)ᵏ needs a constant, and
// every lower power.
func (r *Result) spoilt() *model {
	sound := func(p polynomial) bool {
		dropped := func(j int) bool { return slices.Contains(r.dropped, j) }
		first := slices.IndexFunc(p.powers, dropped)
		return r.constant != 0 && (first == 0 || !dropped(p.base)) && (first < 0 || !slices.ContainsFunc(p.powers[first:], func(j int) bool { return !dropped(j) }))
	}
	var kept []polynomial
	for _, p := range r.model.polynomials {
		if sound(p) {
			kept = append(kept, p)
		}
	}
	if len(kept) == len(r.model.polynomials) {
		return nil
	}
	return r.model.withPolynomials(kept)
}
