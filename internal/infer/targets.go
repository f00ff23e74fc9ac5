package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/cluster"
	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/dist"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/model"
)

// A fit keeps no rows, so the degrees of freedom of a sandwich are found while it is made, for a fixed list of targets:
// each coefficient, each term of several columns, and all the slopes together.

// targets are that list, in that order.
type targets struct {
	list    []cluster.Target
	columns []int   // of the coefficients, with those of the narrowest terms first
	joint   [][]int // for each joint test: its places in Covariance.joint
}

// A jointDF is what a joint test needs to know of a sandwich.
type jointDF struct {
	df   float64 // of the Wishart distribution that is taken for the covariance, or 0 if there is no test
	mean float64 // the expected covariance as a share of the true one, if that is below 1, and otherwise 1
}

// findTargets lists the targets of the frame's fit.
func (fr *frame) findTargets(small bool, watch check.Watch) (*targets, error) {
	x, y := fr.solution, fr.solution.Y()
	working := estimands{y: y, covariance: fr.inverse, influences: fr.influences(), small: small, watch: watch}
	callers := working
	callers.covariance = x.CovarianceToCaller(nil, fr.inverse)
	callers.influences = slices.Clone(working.influences)
	for row := range slices.Chunk(callers.influences, y) {
		(&gram.Vector{Values: row}).Scale(-model.Headroom)
		x.ToCaller(row)
	}

	t := new(targets)
	groups := fr.groupColumns(callers.covariance)
	for _, g := range groups {
		for _, j := range g.columns {
			t.columns = append(t.columns, j)
			if err := t.add(&callers, []int{j}); err != nil {
				return nil, err
			}
		}
	}
	for _, g := range groups {
		if len(g.columns) > 1 {
			t.joint = append(t.joint, g.terms)
			if err := t.add(&callers, g.columns); err != nil {
				return nil, err
			}
		}
	}
	if slopes := slopeColumns(x); len(slopes) > 1 {
		t.joint = append(t.joint, []int{len(x.Model.Terms)})
		return t, t.add(&working, slopes)
	}
	return t, nil
}

// A columnGroup is the terms that TestTerm knows by one name, and those of their columns that were estimated.
type columnGroup struct{ terms, columns []int }

// groupColumns returns the groups of the fit's columns, from the narrowest up. The covariance is the caller's.
func (fr *frame) groupColumns(covariance []dd.Num) (groups []columnGroup) {
	x := fr.solution
	placeOf := map[string]int{}
	groupOf := make([]int, len(x.Model.Terms))
	for t := range x.Model.Terms {
		name := x.Model.Terms.Group(t)
		if _, found := placeOf[name]; !found {
			placeOf[name] = len(groups)
			groups = append(groups, columnGroup{})
		}
		groupOf[t] = placeOf[name]
		groups[groupOf[t]].terms = append(groups[groupOf[t]].terms, t)
	}
	for j := 1; j < x.Y(); j++ {
		if covariance[j*x.Y()+j].Hi > 0 && !slices.Contains(x.Dropped, j) {
			g := &groups[groupOf[x.Model.Columns[j].Term]]
			g.columns = append(g.columns, j)
		}
	}
	slices.SortStableFunc(groups, func(a, b columnGroup) int { return cmp.Compare(len(a.columns), len(b.columns)) })
	return groups
}

// estimands are the coefficients of a fit, in the caller's columns or in the working ones.
type estimands struct {
	y          int
	covariance []dd.Num // y×y
	influences []dd.Num // see frame.influences
	small      bool     // the problem has exact degrees of freedom
	watch      check.Watch
}

// add appends the target for some coefficients. Its directions are their influences, made orthonormal.
func (t *targets) add(e *estimands, columns []int) error {
	const mostWork = 5e7 // multiplications in double-double

	q, n := len(columns), len(e.influences)/e.y
	t.list = append(t.list, cluster.Target{Size: q})
	if q > cluster.MostPooled && (!e.small || float64(q)*float64(q)*float64(n) > mostWork) {
		return nil
	}
	covariance := make([]dd.Num, 0, q*q)
	influences := make([]dd.Num, 0, q*n)
	for _, j := range columns {
		for _, i := range columns {
			covariance = append(covariance, e.covariance[j*e.y+i])
		}
		for k := range n {
			influences = append(influences, e.influences[k*e.y+j])
		}
	}
	w, ok, err := cluster.Cholesky(covariance, q, e.watch)
	if !ok {
		return err
	}
	directions := make([][]float64, q)
	sum := make([]dd.Num, n)
	for s := range directions {
		clear(sum)
		for l := range s + 1 {
			kernel.AddMul(sum, w[s*q+l], influences[l*n:])
		}
		directions[s] = make([]float64, n)
		for k, v := range sum {
			directions[s][k] = v.Hi
		}
	}
	t.list[len(t.list)-1].Directions = directions
	return nil
}

// setDF gives c the degrees of freedom that follow from the moments of the targets. A coefficient that was not
// estimated, or of which the residuals see nothing, has the usual number.
func (t *targets) setDF(c *Covariance, m *model.Model, moments []cluster.Moments, usual float64) {
	biased := c.spread.kind == Autocorrelated // CR2 is unbiased, and HC3 errs on the safe side
	c.df = slices.Repeat([]float64{usual}, m.Width())
	for k, j := range t.columns {
		switch found := moments[k]; {
		case math.IsNaN(found.DF):
		case biased && found.Mean < 1:
			c.df[j-1] = allowForBias(found)
		default:
			c.df[j-1] = found.DF
		}
	}
	c.joint = make([]jointDF, len(m.Terms)+1)
	for k, places := range t.joint {
		found := moments[len(t.columns)+k]
		if math.IsNaN(found.DF) {
			continue
		}
		joint := jointDF{df: found.DF, mean: 1}
		if biased {
			joint.mean = min(1, found.Mean)
		}
		for _, place := range places {
			c.joint[place] = joint
		}
	}
}

// allowForBias returns the degrees of freedom that make up for a variance that is too small on average. With them, a
// 95% interval is as wide as one with Satterthwaite's degrees of freedom and an unbiased variance.
func allowForBias(m cluster.Moments) float64 {
	const (
		tail      = 0.05
		leastDF   = 0.05 // whose critical value is about 1e25
		tolerance = 1e-7 // of the ratio of the two ends
	)
	critical := dist.Critical(1-tail, m.DF) / math.Sqrt(m.Mean)
	lo, hi := leastDF, m.DF
	for hi > lo*(1+tolerance) {
		if middle := math.Sqrt(lo * hi); dist.TwoSided(critical, middle) > tail {
			lo = middle
		} else {
			hi = middle
		}
	}
	return hi
}
