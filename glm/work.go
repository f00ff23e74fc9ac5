package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
)

const chunkRows = 1 << 14

// A detail says what work finds, besides the next step's z and sigmas.
type detail int

const (
	stepOnly  detail = iota
	deviances        // the deviance too
	inference        // all the totals, and sigmas from the information in place of the curvature
)

// totals are sums over the rows, with their weights.
type totals [5]dd.Num

const sumDeviance, sumPearson, sumPerfect, sumTrials, sumY = 0, 1, 2, 3, 4

// work visits the rows at the given Mc. The chunks are fixed, so no sum depends on the goroutines.
func (n *newton) work(linear func(i int) float64, want detail) (all totals) {
	parts := make([]totals, (len(n.y)+chunkRows-1)/chunkRows)
	gram.Each(len(parts), 1, n.opts.Workers, func(from, to int) {
		for k := from; k < to; k++ {
			parts[k] = n.workOn(k*chunkRows, min(len(n.y), (k+1)*chunkRows), linear, want)
		}
	})
	for _, part := range parts {
		for k := range all {
			all[k] = all[k].Add(part[k])
		}
	}
	return all
}

func (n *newton) workOn(from, to int, linear func(i int) float64, want detail) (sums totals) {
	var memo [2]struct { // for y = 0 and for the rest: outcomes repeat, and at the start and in the null fit so does η
		key [3]float64
		local
	}
	for i := from; i < to; i++ {
		w, y, trials := n.weights[i], n.y[i], n.trials(i)
		if w == 0 {
			n.z[i], n.sigmas[i] = math.NaN(), math.NaN()
			continue
		}
		v := linear(i)
		eta, l := v+n.offset(i), &memo[min(math.Float64bits(y), 1)]
		if eta != l.key[0] || y != l.key[1] || trials != l.key[2] {
			l.key, l.local = [3]float64{eta, y, trials}, n.at(y, trials, eta, want != stepOnly)
		}
		curvature := l.curvature
		if want == inference {
			curvature = l.information
			for k, term := range [...]float64{sumPearson: l.score * (l.score / max(curvature, 1e-280)), sumPerfect: n.perfect(y, trials), sumTrials: trials, sumY: y} {
				sums[k] = sums[k].Plus(w * term)
			}
		}
		if want != stepOnly {
			sums[sumDeviance] = sums[sumDeviance].Plus(w * l.deviance)
		}
		// The floor keeps z within reach of the other rows. It moves no maximum, as curvature·(z − Mc) is still the score.
		if floor := 1e-14*math.Abs(l.score) + 1e-280; curvature < floor {
			curvature = floor
		}
		n.z[i], n.sigmas[i] = v+l.score/curvature, 1/(math.Sqrt(w)*math.Sqrt(curvature))
	}
	return sums
}
