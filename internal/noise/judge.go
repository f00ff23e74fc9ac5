package noise

import (
	"math"

	"github.com/lsq/lsq/internal/root"
)

// A candidate is a model with its score.
type candidate struct {
	Model
	logLik       float64
	slope, level float64 // the variances of the slope and of the mean of y, over the textbook's
}

// Judge returns the model that the standard errors are to go by, and the simplest model that fits about as well as
// any. There must be more stretches than fitted columns. Residuals that are all 0 count as independent.
//
// Residuals say little about the slowest part of the noise, since the line takes that part out, and it is the part
// that moves the slope. So the likeliest model would give intervals that are too narrow. Judge chooses the model for
// which the likelihood times the slope's variance is greatest: one that doubles the interval wins unless it is four
// times less likely. That rule alone would quadruple the intervals of independent noise, which can always hide a faint
// walk. So a model gets a head start if its intervals are near the textbook's, or near those of independent cells.
func Judge(e *Evidence) (cautious, simplest Model) {
	// These are empirical.
	const (
		nearTextbook = 1.45 * 1.45 // as a ratio of variances
		nearCells    = 1.4
		clearGain    = 2 // in the log-likelihood, that each further parameter must bring
	)
	cautious, simplest = Model{White: 1}, Model{White: 1}
	headStart, near := e.headStart(), nearTextbook
	bestCaution, bestLogLik := math.Inf(-1), math.Inf(-1)
	for _, c := range e.score() {
		caution, logLik := c.logLik+math.Log(c.slope), c.logLik
		if c.Correlated == 0 { // which comes first
			near = max(near, nearCells*c.White)
			if c.White > ClearExcess {
				near *= max(1, e.crowding(e.Slope), e.crowding(e.levelWeights()))
			}
			logLik += 2 * clearGain
		} else if c.IsWalk() {
			logLik += clearGain
		}
		if max(c.slope, c.level) < near {
			caution += headStart
		}
		if caution > bestCaution {
			bestCaution, cautious = caution, c.Model
		}
		if logLik > bestLogLik {
			bestLogLik, simplest = logLik, c.Model
		}
	}
	return cautious, simplest
}

// ClearExcess is a ratio of the variance that the cells' means show to that of the samples, which independent
// samples hardly ever reach.
const ClearExcess = 1.75

// headStart returns what [Judge] adds to the log-likelihood of a model of nearly independent noise. From 100 samples,
// such a model then wins on independent noise about seven times in ten. Fewer samples cannot earn as much trust.
//
// Gaps let a walk move the slope further for what it shows in the residuals, and the head start makes up for that,
// though not without limit.
func (e *Evidence) headStart() float64 {
	const (
		usual      = 1.65 // empirical
		enough     = 100  // samples
		evenHiding = 1.5  // for n even samples, a walk adds n/10 to the slope's variance and n/15 to the RSS
		mostHiding = 8
	)
	walk := Model{Memory: longestMemory, Correlated: 1}
	p := walk.process(e.Stretches)
	slope := walk.variance(p, e.Slope)
	shown := -slope - walk.variance(p, e.levelWeights())
	for k, s := range e.Stretches {
		shown += s.Weight * (p[k].variance - walk.lasting())
	}
	hiding := 1.0
	if shown > 0 {
		hiding = max(1, min(slope/shown/evenHiding, mostHiding))
	}
	return (usual + math.Log(hiding)) * min(1, e.Count/enough)
}

// The grid of models. Its size is empirical. Even samples have the fewest steps, and bursts need more to span their times.
const (
	memorySteps   = 12
	memoryRatio   = 3  // the most from one step to the next
	longestMemory = 30 // times the span of the samples, within which such a process is a random walk
	whiteSteps    = 8
	whiteRatio    = 5
	leastWhite    = 1.0 / 32 // of the variance that the process gains from one cell to the next
	mostWhite     = 16       // times the variance that it gains over the whole span
)

// score returns the models of the grid that can be scored.
func (e *Evidence) score() []candidate {
	n := len(e.Stretches)
	candidates := make([]candidate, 0, 1+memorySteps*whiteSteps)
	l := newLikelihood(e)
	p := make(process, n)
	if logLik, white, ok := l.restricted(p, 1); ok {
		candidates = append(candidates, candidate{Model{White: white}, logLik, max(white, 1), max(white, 1)})
	}

	step, weight := e.typicalCell()
	level := e.levelWeights()
	for _, memory := range geometric(step/2, longestMemory, memorySteps, memoryRatio) {
		p = newProcess(p, e.Stretches, memory)
		unit := Model{Memory: memory, Correlated: 1}
		slopeVariance, levelVariance := unit.variance(p, e.Slope), unit.variance(p, level)

		least, most := -leastWhite*math.Expm1(-step/memory), -mostWhite*math.Expm1(-1/memory)
		for _, ratio := range geometric(least*weight, most*weight, whiteSteps, whiteRatio) {
			logLik, correlated, ok := l.restricted(p, ratio)
			if !ok {
				continue
			}
			model := Model{Memory: memory, Correlated: correlated, White: correlated * ratio}
			candidates = append(candidates, candidate{
				Model:  model,
				logLik: logLik,
				slope:  model.Independent() + correlated*slopeVariance,
				level:  model.Independent() + correlated*levelVariance,
			})
		}
	}
	return candidates
}

// geometric returns at least n values from first to last, in equal ratios that are no greater than mostRatio.
func geometric(first, last float64, n int, mostRatio float64) []float64 {
	if steps := math.Log(last/first) / math.Log(mostRatio); steps > float64(n-1) {
		n = 1 + int(math.Ceil(steps))
	}
	return root.Geometric(first, last, n)
}
