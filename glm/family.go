package glm

import (
	"fmt"

	"github.com/lsq/lsq/internal/rows"
)

// A family is a distribution of y, together with its link. Each has a file of its own, which declares it by
// [newFamily] and has its Fit function. No code outside those files asks which family it has. See logistic.go for a whole one.
//
// The functions speak of one row of weight 1, with the response y, n trials, and the linear predictor η = Mc + offset.
// n is 1 unless the fit has [Trials]. The log-likelihood is taken with a dispersion of 1. It must be concave in η,
// and its slopes must stay accurate far into the tails, where separated outcomes take η.
//
// The shared code also takes the link to be increasing, and η to be on about the scale of a logarithm or a logit:
// it takes a step of up to 1 in η without checking the loss, and an outcome at |η| > 8 to be nearly certain.
type family struct {
	name    string    // in a summary, and in the heading of a saved fit
	code    int       // in a saved fit: the next after those in docs/formats.md, and never changed
	options optionSet // that its fit takes besides those of every fit; see options.go

	// link returns the η at which y has a given mean for each trial, and inverseLink replaces each η with that mean.
	link        func(mean float64) float64
	inverseLink func(eta []float64)

	// domain returns "" if y is a possible response, and otherwise what y must be, to end an error message.
	// whole is false if the fit is [Overdispersed], which lets a count be a fraction.
	domain func(y, n float64, whole bool) string

	// side returns +1 or −1 if the likelihood of a row keeps rising as η goes to
	// infinity on that side, and otherwise 0.
	side func(y, n float64) float64

	// start returns a finite η near the one that fits a row perfectly.
	start func(y, n float64) float64

	// slopes fills v.score and v.curvature from v.eta, and sets v.information.
	slopes func(v *batch)

	// deviances returns twice the log-likelihood by which each row falls short of a perfect fit.
	// It is called after slopes, and may use what that has set.
	deviances func(v *batch) []float64

	// saturated sets out to the log-likelihood of a perfect fit to each row.
	saturated func(v *batch, out []float64)

	// canonical means that the curvature does not depend on y, and so is the information.
	canonical bool

	// The rest are optional.

	// freeDispersion is for a family whose dispersion is always estimated. It returns what the log-likelihood
	// has beyond the sum of saturated, given the deviance and the sum of the weights.
	freeDispersion func(deviance, weight float64) float64

	// firth is for a family that takes [Firth]. It returns what the penalty adds to the score and curvature
	// of row i, for each unit of the row's leverage. The first is half the derivative of ln curvature in η.
	firth func(v *batch, i int) (score, curvature float64)

	// advice returns a warning for the summary of a fit that the family does not suit, or "".
	advice func(r *Result) string
}

// estimatesDispersion reports whether a fit's covariance is scaled by its
// dispersion. quasi says that it is [Overdispersed].
func (f *family) estimatesDispersion(quasi bool) bool { return quasi || f.freeDispersion != nil }

// A batch is a block of rows as a family sees them: with no columns, and with the slopes of each row's log-likelihood.
// Every slice has one value for each row.
type batch struct {
	block *rows.Block

	y, weight, trials, offset []float64 // only to be read

	eta         []float64 // only to be read
	score       []float64 // the first derivative of the log-likelihood in η
	curvature   []float64 // minus the second derivative
	information []float64 // the mean of the curvature over y, which may be the same slice
}

// buffer lends room for a value for each row, until the next batch. What it holds at first is arbitrary.
func (v *batch) buffer() []float64 { return v.block.Buffer() }

// families holds each family under its code, so that a saved fit can find its own.
var families = map[int]*family{}

// newFamily declares a family. Call it only to initialise a package-level variable:
//
//	var logistic = newFamily(family{name: "logistic", code: 1, …})
//
// Go initialises every such variable before any fit can run or be loaded, and families before all of them, as they
// depend on it. So the table is complete and never changes again, and no central list need name a new family.
func newFamily(f family) *family {
	if other := families[f.code]; other != nil {
		panic(fmt.Sprintf("glm: the families %s and %s have the same code", other.name, f.name))
	}
	families[f.code] = &f
	return &f
}
