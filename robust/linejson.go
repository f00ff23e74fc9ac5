package robust

import (
	"log/slog"

	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/report"
	"github.com/lsq/lsq/internal/wire"
)

// lineMagic marks a saved fit as a Theil-Sen line.
const lineMagic = "lsqS"

// MarshalJSON saves the line, as [lsq.Result.MarshalJSON] does. In place of the points it saves the test, and the
// intervals that [Line.SlopeInterval] lists. The first call finds those, which takes about 7 times as long as the fit.
func (l Line) MarshalJSON() ([]byte, error) {
	if l.inference == nil {
		return []byte("null"), nil
	}
	l.inference = &senInference{test: l.inference.mannKendall(), table: l.inference.saved()}
	return wire.Marshal(lineMagic, l.heading(), l.code)
}

// UnmarshalJSON loads a saved line, as [lsq.Result.UnmarshalJSON] does.
func (l *Line) UnmarshalJSON(data []byte) error {
	return wire.Replace(l, data, func() (Line, error) {
		loaded := &Line{inference: new(senInference)}
		err := wire.Unmarshal(data, lineMagic, loaded.code, loaded.heading)
		return *loaded, err
	})
}

func (l *Line) heading() wire.Heading {
	return wire.Heading{Kind: "theil-sen", Names: []string{"intercept", "x"}, Coef: []float64{l.intercept.Hi, l.slope}}
}

// code describes the saved form, for writing and for reading.
func (l *Line) code(c *wire.Codec) {
	c.Require(c.Since(3), "version")
	c.Finite(&l.slope)
	c.Num(&l.intercept)
	c.Finite(&l.origin)
	c.Count(&l.n)
	c.Count(&l.missing)
	test := &l.inference.test
	c.Statistics(&test.Statistic, &test.P)
	c.Int(&test.DF, 0, 1)
	wire.Array(c, &l.inference.table, len(savedLevels), func(interval *senInterval) {
		c.Statistics(&interval.lo, &interval.hi)
		wire.Enum(c, &interval.gap, tiedSlopes)
	})
}

// MarshalBinary returns the JSON, for encoding/gob.
func (l Line) MarshalBinary() ([]byte, error) { return l.MarshalJSON() }

// UnmarshalBinary loads what [Line.MarshalBinary] returns.
func (l *Line) UnmarshalBinary(data []byte) error { return l.UnmarshalJSON(data) }

// LogValue gives log/slog the coefficients and the number of points.
func (l *Line) LogValue() slog.Value {
	if l == nil {
		return report.Nil
	}
	if l.inference == nil {
		return slog.StringValue(infer.NoFit)
	}
	return slog.GroupValue(
		slog.Group("coef", report.Float("intercept", l.intercept.Hi), report.Float("x", l.slope)),
		slog.String("method", "Theil-Sen"),
		slog.Int("n", l.n),
	)
}
