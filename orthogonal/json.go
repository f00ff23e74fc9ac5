package orthogonal

import (
	"log/slog"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// These mark the saved forms of a Line and a Plane.
const (
	lineMagic  = "lsqO"
	planeMagic = "lsqP"
)

// MarshalJSON saves the fit, as [lsq.Result.MarshalJSON] does.
func (l Line) MarshalJSON() ([]byte, error) {
	if l.count == 0 {
		return []byte("null"), nil
	}
	return wire.Marshal(lineMagic, l.heading(), l.code)
}

// UnmarshalJSON loads a saved fit, as [lsq.Result.UnmarshalJSON] does.
func (l *Line) UnmarshalJSON(data []byte) error {
	return wire.Replace(l, data, func() (Line, error) {
		var loaded Line
		err := wire.Unmarshal(data, lineMagic, loaded.code, loaded.heading)
		return loaded, err
	})
}

func (l *Line) method() string {
	if l.isYork() {
		return "york"
	}
	return "deming"
}

func (l *Line) heading() wire.Heading {
	return wire.Heading{Kind: l.method(), Names: l.Names(), Coef: l.Coef()}
}

// code describes the saved form, for writing and for reading.
func (l *Line) code(c *wire.Codec) {
	f := &l.fit
	c.Require(c.Since(3), "version")
	c.Finite(&l.ratio)
	c.Finite(&l.origin)
	c.Count(&l.count)
	c.Float(&l.missing, check.MaxCount)
	c.Num(&f.pivot.x)
	c.Num(&f.pivot.y)
	c.Num(&f.slope)
	c.Statistics(&f.chiSquare, &f.waist, &f.heightErr, &f.slopeErr, &f.widening)
	c.String(&f.note)
	c.Require(l.ratio >= 0 && l.count >= 2 && l.missing >= 0 && f.isFinite(), "line")
	c.Require(f.widening >= 1 && !(f.heightErr < 0) && !(f.slopeErr < 0), "standard errors")
	if c.Reading() {
		l.setEstimates()
	}
}

// MarshalBinary returns the JSON, for encoding/gob.
func (l Line) MarshalBinary() ([]byte, error) { return l.MarshalJSON() }

// UnmarshalBinary loads what [Line.MarshalBinary] returns.
func (l *Line) UnmarshalBinary(data []byte) error { return l.UnmarshalJSON(data) }

// LogValue gives log/slog the coefficients, their standard errors, and the main statistics.
func (l *Line) LogValue() slog.Value {
	if l == nil {
		return report.Nil
	}
	if l.count == 0 {
		return slog.StringValue(infer.NoFit)
	}
	statistic := report.Float("ratio", l.ratio)
	if l.isYork() {
		statistic = report.Float("chisquare", l.fit.chiSquare)
	}
	return infer.Estimates(l.Estimates).LogValue(slog.String("method", l.method()), slog.Int("df", l.DF()), statistic)
}

// MarshalJSON saves the fit, as [lsq.Result.MarshalJSON] does.
func (p Plane) MarshalJSON() ([]byte, error) {
	if p.count == 0 {
		return []byte("null"), nil
	}
	return wire.Marshal(planeMagic, p.heading(), p.code)
}

// UnmarshalJSON loads a saved fit, as [lsq.Result.UnmarshalJSON] does.
func (p *Plane) UnmarshalJSON(data []byte) error {
	return wire.Replace(p, data, func() (Plane, error) {
		var loaded Plane
		err := wire.Unmarshal(data, planeMagic, loaded.code, loaded.heading)
		return loaded, err
	})
}

// mainAxis returns the normal, or the direction of the best line if there is no plane, with its name and its spread.
func (p *Plane) mainAxis() (name string, axis []float64, spread float64) {
	if last := len(p.axes) - 1; p.hasNormal {
		return "normal", p.axes[last], p.spreads[last]
	}
	return "direction", p.axes[0], p.spreads[0]
}

func (p *Plane) heading() wire.Heading {
	name, axis, _ := p.mainAxis()
	return wire.Heading{
		Kind:  "plane",
		Names: slices.Concat(p.names("centre"), p.names(name)),
		Coef:  slices.Concat(p.Centre(), axis),
	}
}

// code describes the saved form, for writing and for reading.
func (p *Plane) code(c *wire.Codec) {
	const longest = 1.001 // that a component of a unit vector can be, with its rounding

	c.Require(c.Since(3), "version")
	c.Float(&p.count, check.MaxCount)
	c.Float(&p.missing, check.MaxCount)
	c.Bool(&p.hasNormal)
	wire.List(c, &p.centre, check.MaxColumns, c.Num)
	d := len(p.centre)
	c.Require(d > 0 && p.count >= 1 && p.missing >= 0, "size")
	wire.Array(c, &p.spreads, d, c.Finite)
	wire.Array(c, &p.axes, d, func(axis *[]float64) {
		wire.Array(c, axis, d, func(v *float64) { c.Float(v, longest) })
	})
}

// MarshalBinary returns the JSON, for encoding/gob.
func (p Plane) MarshalBinary() ([]byte, error) { return p.MarshalJSON() }

// UnmarshalBinary loads what [Plane.MarshalBinary] returns.
func (p *Plane) UnmarshalBinary(data []byte) error { return p.UnmarshalJSON(data) }

// LogValue gives log/slog the first 20 coordinates of the centre and of the normal, and the spread along the normal.
// If there is no plane, the direction of the best line takes the normal's place.
func (p *Plane) LogValue() slog.Value {
	const most = 20
	if p == nil {
		return report.Nil
	}
	if p.count == 0 {
		return slog.StringValue(infer.NoFit)
	}
	name, axis, spread := p.mainAxis()
	shown := min(len(axis), most)
	return slog.GroupValue(
		slog.Any("centre", p.Centre()[:shown]),
		slog.Any(name, slices.Clone(axis[:shown])),
		report.Float("spread", spread),
		slog.Int("n", p.N()),
	)
}
