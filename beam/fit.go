// Package lsqbeam fits linear models on Apache Beam: one to a whole collection, or one for each key.
//
//	model := lsqbeam.Model{Intercept: true, Columns: []string{"price"}, Factors: []string{"day"}}
//	outcomes := lsqbeam.FitPerKey(s, model, rowsByShop)
//
// The fits are those of [lsq.NormalEquations]. Importing the package also registers coders for lsq's results and
// streams, alone or as exported fields of a struct. Without those, Beam would ship them empty, and say nothing.
package lsqbeam

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/lsq/lsq"
)

// A Model says what each [Row] holds, and how to fit the rows.
// Its coefficients are in this order: the constant, the columns, and the factors' levels.
type Model struct {
	// Intercept adds a constant.
	Intercept bool
	// Columns names the numbers in a row's X.
	Columns []string
	// Factors names the labels in a row's Labels. A factor's levels are found
	// from the data, and the first in sorted order is the reference.
	Factors []string
	// Weighted uses each row's Weight, as [lsq.Weights] does.
	Weighted bool
	// SkipMissing leaves out the rows that have a missing value, as [lsq.SkipMissing] does.
	SkipMissing bool
	// DropDependent leaves out the columns that depend on others, as [lsq.DropDependent] does.
	DropDependent bool
}

// A Row is one observation.
type Row struct {
	Y      float64
	X      []float64 // a number for each of the model's Columns
	Labels []string  // a label for each of its Factors
	Weight float64   // which must be 0 unless the model is Weighted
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

// kinds holds the errors that a Failure can wrap.
var kinds = []error{
	lsq.ErrShape,
	lsq.ErrNotFinite,
	lsq.ErrDomain,
	lsq.ErrTooFewRows,
	lsq.ErrSingular,
	lsq.ErrTooLarge,
}

// reword rewrites lsq's messages, which speak of options and of a one-row design, to speak of the Model and its rows.
var reword = strings.NewReplacer(
	" in row 0", " in a row",
	"pass SkipMissing()", "set the Model's SkipMissing",
	"pass DropDependent()", "set the Model's DropDependent",
	`, list "" in Levels`, "",
)

// failureOf returns the Failure for an error. For nil it is the zero Failure.
func failureOf(err error) (f Failure) {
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

// orNoRows passes on the outcomes, or if there are none, the outcome of an empty shard.
// It is needed because Beam's Combine gives nothing for no rows.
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
