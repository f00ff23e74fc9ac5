package lsqbeam

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/lsq/lsq"
)

func init() {
	register.Combiner3[*shard, Row, Outcome](&combiner{})
	register.Function3x0(orNoRows)
	register.Iter1[Outcome]()
	register.Emitter1[Outcome]()
}

// A shard is the combiner's accumulator: the sums of some rows, or the failure that one of them caused.
type shard struct {
	Sums    lsq.NormalEquations
	Failure Failure
}

// failed reports whether some row or merge has failed.
func (s *shard) failed() bool { return s.Failure.Message != "" }

// fail records f, if it is a failure. Of several failures the shard keeps the first
// in sorted order, so that the outcome does not depend on the order of the rows.
// A shard that has failed drops its sums, which can be large, and are of no more use.
func (s *shard) fail(f Failure) {
	if f.Message != "" && (!s.failed() || f.Message < s.Failure.Message) {
		s.Failure = f
	}
	if s.failed() {
		s.Sums = lsq.NormalEquations{}
	}
}

// A combiner is the CombineFn that Beam runs. Each copy runs on one goroutine.
// It has a design of one row, which points to its own buffers, and copies each Row into those.
type combiner struct {
	Model Model

	design  *lsq.Design
	options []lsq.Option
	x       []float64
	labels  []string
	y, w    [1]float64
}

// merges counts the merges of shards, as a metric of the job.
var merges = beam.NewCounter("lsq", "merges")

// Setup builds the design and the options, once on each worker.
func (c *combiner) Setup() error {
	m := c.Model
	c.x = make([]float64, len(m.Columns))
	c.labels = make([]string, len(m.Factors))

	c.design = lsq.NewDesign()
	if m.Intercept {
		c.design.Intercept()
	}
	for j, name := range m.Columns {
		c.design.Column(name, c.x[j:j+1])
	}
	for j, name := range m.Factors {
		c.design.Factor(name, c.labels[j:j+1])
	}

	c.options = nil
	if m.Weighted {
		c.options = append(c.options, lsq.Weights(c.w[:]))
	}
	if m.SkipMissing {
		c.options = append(c.options, lsq.SkipMissing())
	}
	return c.design.Err()
}

// CreateAccumulator returns the shard of no rows.
func (c *combiner) CreateAccumulator() *shard { return new(shard) }

// AddInput adds a row to the shard. A bad row fails the shard, and not the job.
func (c *combiner) AddInput(s *shard, r Row) *shard {
	err := c.addRow(&s.Sums, r)
	s.fail(failureOf(err))
	return s
}

// addRow checks a row against the model, and adds it to the sums.
func (c *combiner) addRow(sums *lsq.NormalEquations, r Row) error {
	if len(r.X) != len(c.x) || len(r.Labels) != len(c.labels) {
		return fmt.Errorf("%w: a row has %d numbers and %d labels, and the model has %d and %d",
			lsq.ErrShape, len(r.X), len(r.Labels), len(c.x), len(c.labels))
	}
	if r.Weight != 0 && !c.Model.Weighted {
		return fmt.Errorf("%w: a row has a Weight, and the model is not Weighted", lsq.ErrDomain)
	}
	copy(c.x, r.X)
	copy(c.labels, r.Labels)
	c.y[0] = r.Y
	c.w[0] = r.Weight
	return sums.AddDesign(c.design, c.y[:], c.options...)
}

// MergeAccumulators adds b to a, and returns a.
func (c *combiner) MergeAccumulators(ctx context.Context, a, b *shard) *shard {
	merges.Inc(ctx, 1)
	a.fail(b.Failure)
	if !a.failed() {
		a.fail(failureOf(a.Sums.Merge(&b.Sums)))
	}
	return a
}

// ExtractOutput solves the sums of all the rows.
func (c *combiner) ExtractOutput(s *shard) Outcome {
	if s.failed() {
		return Outcome{Failure: s.Failure}
	}
	var options []lsq.Option
	if c.Model.DropDependent {
		options = append(options, lsq.DropDependent())
	}
	r, err := s.Sums.Solve(options...)
	return Outcome{Result: r, Failure: failureOf(err)}
}
