// Package lsqbeam fits linear models on Apache Beam: one to a whole collection, or one for each key.
//
//	model := lsqbeam.Model{Intercept: true, Columns: []string{"price"}, Factors: []string{"day"}}
//	outcomes := lsqbeam.FitPerKey(s, model, rowsByShop)
//
// The fits are those of [lsq.NormalEquations]. Importing the package also registers coders for lsq's results and
// streams, alone or as exported fields of a struct. Without those, Beam would ship them empty, and say nothing.
package lsqbeam

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/lsq/lsq"
)

// A Model says what each [Row] holds. Its coefficients are in this order: the constant, the columns, and the factors' levels.
type Model struct {
	Intercept bool
	Columns   []string // the names of a row's X
	Factors   []string // and of its Labels. The levels are found from the data, and the first in sorted order is the reference.
	Weighted  bool     // use each row's Weight, as [lsq.Weights] does

	SkipMissing, DropDependent bool // as those options do
}

// A Row is one observation.
type Row struct {
	Y      float64
	X      []float64
	Labels []string
	Weight float64 // which must be 0 unless the model is Weighted
}

// An Outcome is a fit, or the reason why there is none.
type Outcome struct {
	Result  *lsq.Result // nil after a failure
	Failure Failure
}

// Err returns the failure as an error for [errors.Is], or nil.
func (o Outcome) Err() error {
	if o.Failure == (Failure{}) {
		return nil
	}
	return o.Failure
}

// A Failure is one of lsq's errors, in a form that Beam can ship.
type Failure struct {
	Message string
	Kind    string // the message of the error that it wraps, such as [lsq.ErrSingular]
}

var kinds = []error{lsq.ErrShape, lsq.ErrNotFinite, lsq.ErrDomain, lsq.ErrTooFewRows, lsq.ErrSingular, lsq.ErrTooLarge}

// reword turns what lsq says of the one-row design that it was given into what holds for the caller's rows and Model.
var reword = strings.NewReplacer(
	" in row 0", " in a row",
	"pass SkipMissing()", "set the Model's SkipMissing",
	"pass DropDependent()", "set the Model's DropDependent",
	`, list "" in Levels`, "",
)

func failure(err error) (f Failure) {
	if err == nil {
		return f
	}
	f.Message = reword.Replace(err.Error())
	if k := slices.IndexFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }); k >= 0 {
		f.Kind = kinds[k].Error()
	}
	return f
}

// Error returns the message.
func (f Failure) Error() string { return f.Message }

// Is reports whether the target is the failure's kind.
func (f Failure) Is(target error) bool {
	return slices.Contains(kinds, target) && target.Error() == f.Kind
}

// Fit turns a PCollection<Row> into a PCollection<Outcome>, with one element for each window that has rows.
// A bounded collection in the global window always has its element, which is [lsq.ErrTooFewRows] if there are no rows.
func Fit(s beam.Scope, m Model, rows beam.PCollection) beam.PCollection {
	s = s.Scope("lsq.Fit")
	outcomes := beam.Combine(s, &combiner{Model: m}, rows)
	if rows.WindowingStrategy().Fn.Kind != window.GlobalWindows {
		return outcomes
	}
	filled, err := beam.TryParDo(s, orNoRows, beam.Impulse(s), beam.SideInput{Input: outcomes})
	if err != nil { // the collection is unbounded, and so is never known to be empty
		return outcomes
	}
	return filled[0]
}

// orNoRows passes on the outcomes, or if there are none, that of an empty accumulator. Beam's Combine gives nothing for no rows.
func orNoRows(_ []byte, next func(*Outcome) bool, emit func(Outcome)) {
	empty := true
	for o := (Outcome{}); next(&o); o = (Outcome{}) {
		emit(o)
		empty = false
	}
	if empty {
		emit(new(combiner).ExtractOutput(new(shard)))
	}
}

// FitPerKey turns a PCollection<KV<K, Row>> into a PCollection<KV<K, Outcome>>.
// A key that has a bad row, or cannot be fitted, comes out with its error, and does not fail the job.
func FitPerKey(s beam.Scope, m Model, rows beam.PCollection) beam.PCollection {
	return beam.CombinePerKey(s.Scope("lsq.FitPerKey"), &combiner{Model: m}, rows)
}

func init() {
	register.Combiner3[*shard, Row, Outcome](&combiner{})
	register.Function3x0(orNoRows)
	register.Iter1[Outcome]()
	register.Emitter1[Outcome]()
}

// A shard is the sums of some rows, unless one of them was bad.
type shard struct {
	Sums    lsq.NormalEquations
	Failure Failure
}

// fail keeps the first failure in sorted order, so that it does not depend on that of the rows.
// A shard that has failed drops its sums, which can be large, and are of no more use.
func (s *shard) fail(f Failure) {
	if f.Message != "" && (s.Failure.Message == "" || f.Message < s.Failure.Message) {
		s.Failure = f
	}
	if s.Failure.Message != "" {
		s.Sums = lsq.NormalEquations{}
	}
}

// A combiner is Beam's CombineFn. Each copy runs on one goroutine, and passes every row through one design of its own.
type combiner struct {
	Model Model

	design  *lsq.Design
	options []lsq.Option
	x       []float64
	labels  []string
	y, w    [1]float64
}

var merges = beam.NewCounter("lsq", "merges")

func (c *combiner) Setup() error {
	m := c.Model
	c.design, c.options, c.x, c.labels = lsq.NewDesign(), nil, make([]float64, len(m.Columns)), make([]string, len(m.Factors))
	if m.Intercept {
		c.design.Intercept()
	}
	for j, name := range m.Columns {
		c.design.Column(name, c.x[j:j+1])
	}
	for j, name := range m.Factors {
		c.design.Factor(name, c.labels[j:j+1])
	}
	if m.Weighted {
		c.options = append(c.options, lsq.Weights(c.w[:]))
	}
	if m.SkipMissing {
		c.options = append(c.options, lsq.SkipMissing())
	}
	return c.design.Err()
}

func (c *combiner) CreateAccumulator() *shard { return new(shard) }

func (c *combiner) AddInput(s *shard, r Row) *shard {
	var err error
	switch {
	case len(r.X) != len(c.x) || len(r.Labels) != len(c.labels):
		err = fmt.Errorf("%w: a row has %d numbers and %d labels, and the model has %d and %d", lsq.ErrShape, len(r.X), len(r.Labels), len(c.x), len(c.labels))
	case r.Weight != 0 && !c.Model.Weighted:
		err = fmt.Errorf("%w: a row has a Weight, and the model is not Weighted", lsq.ErrDomain)
	default:
		copy(c.x, r.X)
		copy(c.labels, r.Labels)
		c.y[0], c.w[0] = r.Y, r.Weight
		err = s.Sums.AddDesign(c.design, c.y[:], c.options...)
	}
	s.fail(failure(err))
	return s
}

func (c *combiner) MergeAccumulators(ctx context.Context, a, b *shard) *shard {
	merges.Inc(ctx, 1)
	a.fail(b.Failure)
	if a.Failure.Message == "" {
		a.fail(failure(a.Sums.Merge(&b.Sums)))
	}
	return a
}

func (c *combiner) ExtractOutput(s *shard) Outcome {
	if s.Failure.Message != "" {
		return Outcome{Failure: s.Failure}
	}
	var options []lsq.Option
	if c.Model.DropDependent {
		options = append(options, lsq.DropDependent())
	}
	r, err := s.Sums.Solve(options...)
	return Outcome{r, failure(err)}
}
