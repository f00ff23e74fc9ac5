// Package rows reads the caller's data: which rows count, with what weight, a
// block at a time. A [Design] is the data as the caller gave it. A [Sample] is
// the rows of one call, and its passes hand out each [Block] as the model's columns.
package rows

import (
	"sync"
	"time"

	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
)

// A Sample is the rows of one call. Open one, give it data by one of its Take
// methods, make any number of passes, and Close it.
type Sample struct {
	choice Choice
	limits parallel.Limits

	// The data, as a Take method found it.
	model   *model.Model
	inputs  []input    // one for each of the model's terms
	derive  Derivation // computes the rows in place of the inputs, unless it is nil
	rows    int
	y       []float64 // nil in a prediction
	isCurve bool      // x and y are the points of a curve, which may be fitted to their logarithms
	isBatch bool      // the rows are some of a stream's, and more may follow

	isFitted bool // the model is that of a finished fit

	// How the passes are made.
	response   Response      // see Substitute
	observer   Observer      // see Observe
	thinning   int           // see Thin
	layout     *layout       // nil if every column is dense
	demands    model.Demands // of the solver
	absorption absorption
	newLabels  *model.NewLabels // see AllowNewLabels

	// What the passes have found.
	missing   float64         // see Missing
	equations model.Equations // of the last Sum
	gradient  gram.Gradient   // of the last Gradient

	lineInputs [2]input // memory for the inputs of a line, so that it allocates none
}

// samples keeps the memory of samples between calls.
var samples = sync.Pool{New: func() any { return new(Sample) }}

// Open begins a sample that will take the rows that the choice keeps.
func Open(choice *Choice, limits parallel.Limits) *Sample {
	s := samples.Get().(*Sample)
	s.choice = *choice
	s.limits = limits
	return s
}

// Close lets go of the caller's data, and keeps the memory for another call.
func (s *Sample) Close() {
	*s = Sample{equations: model.Equations{Sums: s.equations.Sums}, gradient: s.gradient}
	samples.Put(s)
}

// Choice returns the sample's choice of rows, which is only to be read.
func (s *Sample) Choice() *Choice { return &s.choice }

// Limits returns the limits on the sample's passes.
func (s *Sample) Limits() parallel.Limits { return s.limits }

// Len returns the number of the caller's rows, whether or not they take part.
func (s *Sample) Len() int { return s.rows }

// Missing returns the number of observations that SkipMissing left out of the latest pass.
func (s *Sample) Missing() float64 { return s.missing }

// Times returns the times of a trend's samples, or nil for any other model.
func (s *Sample) Times() []time.Time { return s.lineInputs[1].times }

// Model returns the sample's columns.
func (s *Sample) Model() *model.Model { return s.model }
