package model

import (
	"fmt"
	"math"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/wire"
)

// A Harmonic is one column of a shape that repeats: the sine or the cosine of 2π·Multiple·x/Period.
//
// The angle is reduced exactly, to a small share of a turn, before it is rounded. So a far x loses nothing, and
// columns that are equal or 0 in theory are so in fact, and are found to be dependent.
type Harmonic struct {
	Period   float64
	Multiple int
	Cosine   bool
}

// MaxHarmonics is the highest multiple that a harmonic may have.
const MaxHarmonics = check.MaxColumns / 2

// HarmonicTerms returns the sine and the cosine of that multiple, as terms of the named shape.
func HarmonicTerms(name string, period float64, multiple int) Terms {
	term := func(function string, cosine bool) Term {
		return Term{
			Kind:     Number,
			Name:     fmt.Sprintf("%s[%s %d]", name, function, multiple),
			Power:    1,
			Source:   Periodic,
			Harmonic: &Harmonic{Period: period, Multiple: multiple, Cosine: cosine},
		}
	}
	return Terms{term("sin", false), term("cos", true)}
}

// Equal reports whether two columns, which may be nil, are the same.
func (h *Harmonic) Equal(o *Harmonic) bool { return h == o || h != nil && o != nil && *h == *o }

// A Phase is where an x lies in a period.
type Phase struct {
	Offset float64 // x less the nearest multiple of the period; x itself if that is not finite
	Slack  float64 // how far the rounding of x may have moved it, which is 0 for a whole number
}

// PhaseOf returns the phase of x in a period.
func PhaseOf(x dd.Num, period float64) Phase {
	if !dd.Finite(x.Hi) {
		return Phase{Offset: x.Hi}
	}
	phase := Phase{Offset: remainder(x.Hi, period)}
	if x.Lo != 0 {
		phase.Offset = remainder(phase.Offset+remainder(x.Lo, period), period)
	}
	if x.Hi != math.Trunc(x.Hi) {
		phase.Slack = 2 * dd.U * math.Abs(x.Hi)
	}
	return phase
}

// remainder returns x less a nearest multiple of the period, exactly.
func remainder(x, period float64) float64 {
	const mostTurns = 1 << 50 // below this the rounded quotient is all but right, and the difference fits a float64
	if turns := x / period; math.Abs(turns) < mostTurns {
		return math.FMA(-math.RoundToEven(turns), period, x)
	}
	return math.Remainder(x, period)
}

// At returns the column's value.
func (h *Harmonic) At(x dd.Num) float64 {
	var sine, cosine [1]float64
	h.Fill(sine[:], cosine[:], []Phase{PhaseOf(x, h.Period)})
	if h.Cosine {
		return cosine[0]
	}
	return sine[0]
}

// Fill finds the sine and the cosine of h's multiple at each phase, with the same bits on every processor. Each angle
// is a whole number of sectors, whose sine and cosine are in a table, and a small rest, for which a short series will do.
//
// An x that is within its own rounding of a sector's edge is taken to be at it. So with x in years, the sixth sine of
// monthly data is 0, and not a column of rounding errors.
func (h *Harmonic) Fill(sines, cosines []float64, phases []Phase) {
	const shifter = 3 << 51 // adding it rounds to an integer, and leaves that in the low bits
	multiple, sector := float64(h.Multiple), h.Period/sectors
	perSector := multiple / sector
	sines, cosines = sines[:len(phases)], cosines[:len(phases)]
	for i, phase := range phases {
		shifted := float64(phase.Offset*perSector) + shifter
		whole := dd.Product(shifted-shifter, sector)
		rest := math.FMA(multiple, phase.Offset, -whole.Hi) - whole.Lo
		if math.Abs(rest) < multiple*phase.Slack {
			rest = 0
		}
		sines[i], cosines[i] = rest, shifted // for the next loop, which is quicker apart
	}
	for i, phase := range phases {
		// Within π/256 of 0, the next terms of these Taylor series are below 2⁻⁵⁶.
		angle := float64(sines[i] / sector * (2 * math.Pi / sectors))
		square := float64(angle * angle)
		sin := angle + float64(float64(angle*square)*(float64(square*(1.0/120))-1.0/6))
		fall := float64(square * (0.5 + float64(square*(float64(square*(1.0/720))-1.0/24)))) // 1 − cos

		edge := &edges[math.Float64bits(cosines[i])%sectors]
		sines[i] = edge.sin + (float64(sin*edge.cos) - float64(fall*edge.sin))
		cosines[i] = edge.cos - (float64(sin*edge.sin) + float64(fall*edge.cos))
		if math.IsInf(phase.Offset, 0) { // which is not to pass for a missing value
			sines[i], cosines[i] = phase.Offset, phase.Offset
		}
	}
}

// sectors is the number of equal angles into which a turn is cut.
const sectors = 256

// edges are the sine and the cosine at the start of each sector. They are exact at right angles, and share the circle's
// symmetries.
var edges = func() (table [sectors]struct{ sin, cos float64 }) {
	const quarter = sectors / 4
	pi := dd.Num{Hi: math.Pi, Lo: 1.2246467991473532e-16}
	for k := range quarter + 1 {
		angle := pi.Times(2 * float64(k) / sectors)
		sum, term := angle, angle
		for n := 2.0; n < 30; n += 2 { // Taylor's series, to well below an ulp
			term = term.Mul(angle).Mul(angle).Div(dd.Of(-n * (n + 1)))
			sum = sum.Add(term)
		}
		table[2*quarter+k].sin, table[(sectors-k)%sectors].sin = 0-sum.Hi, 0-sum.Hi
		table[k].sin, table[2*quarter-k].sin = sum.Hi, sum.Hi
	}
	for k := range table {
		table[k].cos = table[(k+quarter)%sectors].sin
	}
	return table
}()

// CheckPeriod requires the period of the named shape to be positive, and of a size whose fractions and multiples a
// float64 can hold.
func CheckPeriod(name string, period float64) error {
	const least, most = 1e-290, 1e290
	if !(period >= least && period <= most) {
		return fmt.Errorf("%w: the period of %q is %v, and must be from %v to %v",
			check.ErrDomain, name, period, least, most)
	}
	return nil
}

// code describes the saved form.
func (h *Harmonic) code(c *wire.Codec) {
	c.Finite(&h.Period)
	c.Int(&h.Multiple, 1, MaxHarmonics)
	c.Bool(&h.Cosine)
	c.Require(CheckPeriod("", h.Period) == nil, "period")
}
