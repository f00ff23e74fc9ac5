package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/wire"
)

// Diagnostics show which rows a fit depends on, and which it does not explain. Each has one value for each row, and NaN for a row that
// the fit left out. Under Counts, a value is that of one of the row's observations. The names in brackets are R's.
type Diagnostics struct {
	Fitted       []float64 // the mean, or the chance of a success
	Residuals    []float64 // y, as a share of its trials, less that (residuals, of type "response")
	Deviance     []float64 // the signed root of the row's part in the deviance (residuals)
	Pearson      []float64 // the residual over the standard deviation that a dispersion of 1 gives it (residuals, of type "pearson")
	Leverage     []float64 // how much a row's y moves its own fitted value, from 0 to 1 (hatvalues)
	Standardized []float64 // the deviance residual over its standard error (rstandard)
	Studentized  []float64 // about the root of what the deviance would lose without the row (rstudent)
	Cook         []float64 // how far the fit would move without the row (cooks.distance)
}

// Diagnose takes the fit's own data again, as a result keeps none. Pass the same options. Other data is [lsq.ErrShape].
func (r *Result) Diagnose(d *lsq.Design, y []float64, opts ...Option) (_ *Diagnostics, err error) {
	if r.orNone() == none {
		return nil, check.ErrNoFit
	}
	problem, err := refit.Open(opts, common|rowOptions|option.Overdispersed|option.Firth, "Diagnose")
	if err != nil {
		return nil, err
	}
	o := &observations{family: r.family, Problem: problem}
	defer o.Close()
	defer o.Options.Limits.Watch.Catch(&err)
	x := r.linear.Solution()
	if r.quasi {
		o.Options.Given |= option.Overdispersed
	}
	if x.SkipsMissing {
		o.Options.Given |= option.SkipMissing
		o.Choice().SkipMissing = true
	}
	if err := o.take(y, func() error { return o.TakeObserved(x.Model, (*rows.Design)(d), y) }); err != nil {
		return nil, err
	}
	g := new(Diagnostics)
	for _, list := range []*[]float64{&g.Fitted, &g.Residuals, &g.Deviance, &g.Pearson, &g.Leverage, &g.Standardized, &g.Studentized, &g.Cook} {
		*list = slices.Repeat([]float64{math.NaN()}, len(y))
	}
	var deviances [parallel.MostChunks]dd.Num
	err = r.linear.Precisely(o.Sample, func(fit *infer.Fit) error {
		clear(deviances[:])
		return fit.Examine(o.Sample, func(b *rows.Block, linear, leverages []float64) error {
			v := o.batch(b)
			o.slopesAt(v, linear)
			deviances[b.Chunk()] = deviances[b.Chunk()].Plus(r.examine(g, v, leverages, o.Options.Has(option.Counts)))
			for i := 0; fit.InFloat64() && i < b.Rows; i++ {
				if 1-g.Leverage[b.Row(i)] < infer.LeastSpare {
					return infer.ErrNeedsPrecision
				}
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	var deviance dd.Num
	for _, part := range deviances {
		deviance = deviance.Add(part)
	}
	if o.count != r.count || !(math.Abs(deviance.Hi-r.deviance) <= 1e-7*r.deviance+1e-12*r.weight) {
		return nil, fmt.Errorf("%w: these rows and options are not the ones that were fitted", lsq.ErrShape)
	}
	return g, nil
}

// examine fills the rows of a batch, given the leverage of an information of 1 in each. It returns their deviance.
func (r *Result) examine(g *Diagnostics, v *batch, leverages []float64, counts bool) (total float64) {
	score, deviances, means := r.score(), r.family.deviances(v), append(v.Buffer()[:0], v.eta...)
	r.family.means(means)
	dispersion, perRank := 1.0, 1/float64(score.Rank)
	if !score.KnownScale {
		dispersion = score.Dispersion.Hi
	}
	for i, mean := range means {
		row, w := v.Row(i), v.weight[i]
		if total += w * deviances[i]; counts {
			w = 1
		}
		deviance, pearson := math.Copysign(math.Sqrt(w*max(0, deviances[i])), v.score[i]), v.score[i]*math.Sqrt(w/max(v.information[i], 1e-300))
		h := w * v.information[i] * leverages[i]
		spare := 1 - h
		if spare < 1e-10 { // the row alone fixes some coefficient
			h, spare = 1, math.NaN()
		}
		g.Fitted[row], g.Residuals[row], g.Deviance[row], g.Pearson[row], g.Leverage[row] = mean, v.y[i]/v.trials[i]-mean, deviance, pearson, h
		g.Standardized[row], g.Cook[row] = deviance/math.Sqrt(dispersion*spare), pearson*pearson*h*perRank/(spare*spare*dispersion)
		lost := deviance*deviance + h*pearson*pearson/spare
		if !score.KnownScale || !r.family.canonical() { // over the mean deviance of the other rows
			lost *= float64(score.DF()-1) / (r.deviance - deviance*deviance/spare)
		}
		g.Studentized[row] = math.Copysign(math.Sqrt(lost), deviance)
	}
	return total
}

// MarshalJSON writes the fields, as [lsq.Diagnostics.MarshalJSON] does.
func (d Diagnostics) MarshalJSON() ([]byte, error) { return wire.MarshalPlain(d) }

// UnmarshalJSON reads the fields, as [lsq.Test.UnmarshalJSON] does.
func (d *Diagnostics) UnmarshalJSON(data []byte) error { return wire.UnmarshalPlain(data, d) }
