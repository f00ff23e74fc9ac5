package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/option"
	"github.com/lsq/lsq/internal/refit"
	"github.com/lsq/lsq/internal/rows"
)

// A point is some coefficients: a mix of solutions, each of which is evaluated about
// its own centres. It is one solution unless steps were shortened, and none for c = 0.
type point []part

type part struct {
	share float64
	fit   *refit.Predictor
}

// towards returns the point that is a share of the way to fit.
func (p point) towards(fit *refit.Predictor, share float64) point {
	mix := point{{share, fit}}
	for i := 0; share < 1 && i < len(p); i++ {
		mix = append(mix, part{p[i].share * (1 - share), p[i].fit})
	}
	return mix
}

// linear returns Mc for each row of the block.
func (p point) linear(b *rows.Block) ([]float64, error) {
	sum := b.Buffer()
	clear(sum)
	for _, part := range p {
		values, err := part.fit.Fitted(b)
		if err != nil {
			return nil, err
		}
		for i, v := range values {
			sum[i] += float64(part.share * v)
		}
	}
	return sum, nil
}

// A response turns a point into a least-squares problem whose solution is Newton's next point:
// the working response is z = Mc + score/curvature, with the sigmas 1/√(weight·curvature).
type response struct {
	*observations
	kind     responseKind
	at, from point
	chunks   [gram.MostChunks]progress // which are fixed, so that no sum depends on the goroutines
}

type responseKind int

const (
	newtonStep  responseKind = iota
	ownStart                 // from an η near each row's own, in place of a point
	levelStart               // towards one η for all the rows
	information              // stay at the point, with the information in place of the curvature
)

// progress describes a point, and the move to it from another.
type progress struct {
	deviance           dd.Num  // +Inf if a working response overflows
	absolute, relative float64 // the largest change in any row's Mc: as it is, and over 1 + |Mc|
	with, against      float64 // the largest change towards a row's outcome, and any other beyond rounding
	moving, unsure     bool    // some row moves, and some such row is not yet all but certain of its outcome
}

func (r *response) Begin()                 { clear(r.chunks[:]) }
func (r *response) Weighting() option.Kind { return option.Sigmas }

func (r *response) Respond(b *rows.Block, z, sigmas []float64) error {
	linear, err := r.at.linear(b)
	if err != nil {
		return err
	}
	before, err := r.from.linear(b)
	if err != nil {
		return err
	}
	p := r.chunks[b.Chunk]
	for i, v := range linear {
		row := r.row(b, i)
		switch r.kind {
		case levelStart:
			z[i], sigmas[i] = r.start(r.mean.y, r.mean.trials)-r.mean.offset, 1/math.Sqrt(row.weight)
			continue
		case ownStart:
			v = r.start(row.y, row.trials) - row.offset
		}
		l := r.family.at(row.y, row.trials, v+row.offset)
		if r.kind == information {
			l.score, l.curvature = 0, l.information
		}
		// The floor keeps z within reach of the other rows. It moves no maximum, as curvature·(z − Mc) is still the score.
		curvature := max(l.curvature, 1e-14*math.Abs(l.score)+1e-280)
		z[i], sigmas[i] = v+l.score/curvature, 1/(math.Sqrt(row.weight)*math.Sqrt(curvature))
		if !(dd.Finite(z[i]) && dd.Finite(sigmas[i]) && sigmas[i] > 0) {
			z[i], sigmas[i], l.deviance = 0, 1, math.Inf(1)
		}
		p.deviance = p.deviance.Plus(row.weight * l.deviance)
		p.move(before[i], v, row.offset, r.side(row.y, row.trials))
	}
	r.chunks[b.Chunk] = p
	return nil
}

// move notes a change in one row's Mc. The side is the family's.
func (p *progress) move(from, to, offset, side float64) {
	size := math.Abs(to - from)
	if size > p.absolute {
		p.absolute = size
	}
	if scale := 1 + math.Abs(from); size > p.relative*scale {
		p.relative = size / scale
	}
	if side*(to-from) > 0 {
		p.with = max(p.with, size)
	} else {
		p.against = max(p.against, size-8*dd.U*math.Abs(from)) // the two roundings, with a margin of 4
	}
	if size > 1e-3 {
		p.moving, p.unsure = true, p.unsure || side*(to+offset) < 8
	}
}

// total joins the chunks.
func (r *response) total() (all progress) {
	for _, p := range r.chunks {
		all = progress{all.deviance.Add(p.deviance), max(all.absolute, p.absolute), max(all.relative, p.relative),
			max(all.with, p.with), max(all.against, p.against), all.moving || p.moving, all.unsure || p.unsure}
	}
	return all
}

// totals are sums over the rows, with their weights.
type totals [5]dd.Num

// sum adds up the terms of each row, at a point.
func (o *observations) sum(at point, terms func(row observation, linear float64) [5]float64) (all totals, err error) {
	var chunks [gram.MostChunks]totals
	err = o.Each(func(b *rows.Block) error {
		linear, err := at.linear(b)
		sums := chunks[b.Chunk]
		for i, v := range linear {
			row := o.row(b, i)
			for k, term := range terms(row, v) {
				sums[k] = sums[k].Plus(row.weight * term)
			}
		}
		chunks[b.Chunk] = sums
		return err
	})
	for _, sums := range chunks {
		for k := range all {
			all[k] = all[k].Add(sums[k])
		}
	}
	return all, err
}
