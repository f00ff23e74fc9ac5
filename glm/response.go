package glm

import (
	"math"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/kernel"
	"github.com/lsq/lsq/internal/parallel"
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
	for i := 0; share != 1 && i < len(p); i++ {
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
		kernel.AddScaled(sum, part.share, values)
	}
	return sum, nil
}

// A response turns a point into a least-squares problem whose solution is Newton's next point:
// the working response is z = Mc + score/curvature, with the weights times the curvature.
type response struct {
	*observations
	kind      responseKind
	at, from  point
	still     bool                                 // no move is to be described
	leverages func(*rows.Block) ([]float64, error) // for Firth's step, and otherwise nil
	chunks    [parallel.MostChunks]progress        // which are fixed, so that no sum depends on the goroutines
}

type responseKind int

const (
	newtonStep  responseKind = iota
	ownStart                 // from an η near each row's own, in place of a point
	levelStart               // towards one η for all the rows
	scoring                  // the same weights, with residuals that give each row's score
	information              // stay at the point, with the information in place of the curvature
)

// progress describes a point, and the move to it from another.
type progress struct {
	deviance, pearson  dd.Num  // the first is +Inf if a working response overflows
	loss               float64 // the deviance with any penalty
	absolute, relative float64 // the largest change in any row's Mc: as it is, and over 1 + |Mc|
	with, against      float64 // the largest change towards a row's outcome, and any other beyond rounding
	moving, unsure     bool    // some row moves, and some such row is not yet all but certain of its outcome
}

func (r *response) Begin()                    { clear(r.chunks[:]) }
func (r *response) Weighting() rows.Weighting { return rows.ByWeights }

func (r *response) Respond(b *rows.Block, z, w []float64) error {
	linear, err := r.at.linear(b)
	if err != nil {
		return err
	}
	v, p, unit := r.batch(b), r.chunks[b.Chunk()], dd.Pow2(-r.weightExp)
	switch r.kind {
	case levelStart:
		for i := range z {
			z[i], w[i] = r.start(r.mean.y, r.mean.trials)-r.mean.offset, v.weight[i]*unit
		}
		return nil
	case ownStart:
		for i, y := range v.y {
			linear[i] = r.start(y, v.trials[i]) - v.offset[i]
		}
	}
	r.slopesAt(v, linear)
	p.deviance = p.deviance.Plus(kernel.Inner(v.weight, r.deviances(v)))
	if r.leverages != nil {
		if err := r.addFirth(b, v); err != nil {
			return err
		}
	}
	pearson, weight, scores, curvatures := b.Buffer(), v.weight[:len(z)], v.score[:len(z)], v.curvature[:len(z)]
	for i, expected := range v.information {
		// The floor keeps z within reach of the other rows. It moves no maximum, as curvature·(z − Mc) is still the score.
		score, curvature := scores[i], curvatures[i]
		if floor := 1e-14*math.Abs(score) + 1e-280; curvature < floor {
			curvature = floor
		}
		step := score / curvature
		if pearson[i] = score * step; expected != curvature {
			pearson[i] = score * (score / max(expected, 1e-280))
		}
		if r.kind == information {
			step, curvature = 0, max(expected, 1e-280)
		} else if r.kind == scoring && expected != curvatures[i] {
			step, curvature = score/max(expected, 1e-280), max(expected, 1e-280)
		}
		z[i], w[i] = linear[i]+step, weight[i]*unit*curvature
		if !dd.Finite(z[i] + w[i]) {
			z[i], w[i], p.deviance = 0, 1, dd.Of(math.Inf(1))
		}
	}
	p.pearson = p.pearson.Plus(kernel.Inner(weight, pearson))
	if !r.still && r.leverages == nil {
		before, err := r.from.linear(b)
		if err != nil {
			return err
		}
		for i, y := range v.y {
			p.move(before[i], linear[i], v.offset[i], r.side(y, v.trials[i]))
		}
	}
	r.chunks[b.Chunk()] = p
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
		all = progress{all.deviance.Add(p.deviance), all.pearson.Add(p.pearson), 0, max(all.absolute, p.absolute), max(all.relative, p.relative),
			max(all.with, p.with), max(all.against, p.against), all.moving || p.moving, all.unsure || p.unsure}
	}
	return all
}
