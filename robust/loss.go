package robust

// A loss is the function that an M-estimate sums over the rows. Its argument is z = |r|/(c·scale), for a residual r.
type loss struct {
	name       string
	c          float64 // the tuning constant
	redescends bool    // it is Tukey's bisquare, and otherwise Huber's

	// highBreakdown means that the fit begins at an S-estimate, and so also discounts rows that are far out in the columns.
	highBreakdown bool
}

// The default constants give 95% of the efficiency of least squares, for normal errors.
var (
	huber    = loss{name: "Huber", c: 1.345}
	bisquare = loss{name: "bisquare", c: 4.685, redescends: true}
	mmLoss   = loss{name: "MM-estimate, bisquare", c: 4.685061, redescends: true, highBreakdown: true}
)

// sLoss is the loss of an S-estimate. At this constant, its mean for normal errors is half its greatest value.
var sLoss = loss{c: 1.54764, redescends: true}

// at returns the loss at z, and its slopes. With ψ half its derivative, the weight is ψ/z and the curvature is ψ′.
func (l *loss) at(z float64) (value, weight, curvature float64) {
	if l.redescends {
		rest := max(0, 1-z*z)
		return (1 - rest*rest*rest) / 3, rest * rest, rest * (5*rest - 4)
	}
	if z <= 1 {
		return z * z, 1, 1
	}
	return 2*z - 1, 1 / z, 0
}

// slopes returns ψ and ψ′ at z.
func (l *loss) slopes(z float64) (psi, curvature float64) {
	z = min(z, 1e300) // as an infinite z times a weight of 0 would be NaN
	_, weight, curvature := l.at(z)
	return z * weight, curvature
}
