package robust

import "math"

// approach comes near the minimum from inside the limits on the pulls, by
// Mehrotra's predictor and corrector (the Frisch-Newton method of Portnoy and
// Koenker). It leaves the residuals and pulls there. It need not arrive: the
// vertices finish from anywhere, only more slowly.
func (g *program) approach() error {
	t := g.newInterior()
	coef := g.plain.Coef()
	for round := 0; t != nil && round < 50 && t.gap() > 1e-7*t.start/float64(len(g.rows)); round++ {
		if t.direction(0, false) == nil {
			break
		}
		primal, dual := t.lengths()
		gap, hoped := t.gap(), 0.0
		for _, i := range g.rows {
			k := &t.rows[i]
			hoped += (k.over+primal*k.dOver)*(k.below-dual*k.dPull) + (k.under+primal*k.dUnder)*(k.above+dual*k.dPull)
		}
		stride := t.direction(math.Pow(hoped/gap, 3)*gap/float64(2*len(g.rows)), true)
		if stride == nil {
			break
		}
		primal, dual = t.lengths()
		for _, i := range g.rows {
			k := &t.rows[i]
			k.over, k.under = k.over+primal*k.dOver, k.under+primal*k.dUnder
			k.above, k.below = k.above+dual*k.dPull, k.below-dual*k.dPull
			g.residuals[i], g.pulls[i] = (k.over-k.under)*t.scale, g.tau-k.below/(k.above+k.below)
		}
		for j, d := range stride {
			coef[j] += primal * d * t.scale
		}
		if err := g.step(usualSteps, coef, g.loss()); err != nil {
			return err
		}
	}
	return nil
}

// An interior point has every slack positive. At the minimum, over·below and under·above are 0.
type interior struct {
	*program
	rows         []slacks
	z, w         []float64
	scale, start float64 // the unit of the residuals, and the first gap
}

type slacks struct {
	over, under          float64 // r = over − under
	above, below         float64 // how far the pull is above its lower limit, and below its upper
	dOver, dUnder, dPull float64
}

// newInterior returns nil if least squares fits exactly.
func (g *program) newInterior() *interior {
	t := &interior{program: g, rows: make([]slacks, len(g.y)), z: make([]float64, len(g.y)), w: make([]float64, len(g.y))}
	for _, i := range g.rows {
		t.scale += math.Abs(g.residuals[i]) / float64(len(g.rows))
	}
	if t.scale == 0 {
		return nil
	}
	for _, i := range g.rows {
		r := g.residuals[i] / t.scale
		t.rows[i] = slacks{over: max(r, 0) + 0.5, under: max(-r, 0) + 0.5, above: (1 - g.tau) * g.unit[i], below: g.tau * g.unit[i]}
	}
	t.start = t.gap()
	return t
}

// gap bounds how far the loss is above its minimum.
func (t *interior) gap() (sum float64) {
	for i := range t.rows {
		k := &t.rows[i]
		sum += k.over*k.below + k.under*k.above
	}
	return sum
}

// direction finds Newton's step towards products of target, and returns that in
// the coefficients, or nil if the weights have grown too far apart for it.
// With corrected set, it allows for the second-order terms of the last direction.
func (t *interior) direction(target float64, corrected bool) []float64 {
	for _, i := range t.program.rows {
		k := &t.rows[i]
		second := 0.0
		if corrected {
			second = k.dPull
		}
		k.dOver, k.dUnder = (target+k.dOver*second)/k.below-k.over, (target-k.dUnder*second)/k.above-k.under
		t.z[i], t.w[i] = k.dUnder-k.dOver, 1/(k.over/k.below+k.under/k.above)
	}
	fit, err := t.solve(t.z, t.w)
	if err != nil {
		return nil
	}
	misses, err := t.residualsOf(fit, t.z, t.w)
	if err != nil {
		return nil
	}
	for _, i := range t.program.rows {
		k := &t.rows[i]
		if k.dPull = t.w[i] * misses[i]; math.IsNaN(k.dPull) {
			return nil
		}
		k.dOver, k.dUnder = k.dOver+k.over*k.dPull/k.below, k.dUnder-k.under*k.dPull/k.above
	}
	return fit.Coef()
}

// lengths returns how much of the direction keeps the slacks positive.
func (t *interior) lengths() (primal, dual float64) {
	const share = 0.9995
	primal, dual = 1/share, 1/share
	for i := range t.rows {
		k := &t.rows[i]
		if k.over+primal*k.dOver < 0 {
			primal = -k.over / k.dOver
		}
		if k.under+primal*k.dUnder < 0 {
			primal = -k.under / k.dUnder
		}
		if k.above+dual*k.dPull < 0 {
			dual = -k.above / k.dPull
		}
		if k.below-dual*k.dPull < 0 {
			dual = k.below / k.dPull
		}
	}
	return share * primal, share * dual
}
