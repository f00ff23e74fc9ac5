package nonlinear

import (
	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/option"
)

// An Option is the module's one option type.
type Option = lsq.Option

// Names names the parameters. They are otherwise b0, b1, ….
func Names(names ...string) Option {
	return option.NewNames(names)
}

// Fixed keeps the parameters with these numbers at their starting values. Their standard errors are 0.
func Fixed(parameters ...int) Option {
	return option.NewFixed(parameters)
}

// FixedAt keeps the parameter with that number at a value, such as a known top. It needs no
// start, so the curves that find their own take it. Pass it once for each such parameter.
func FixedAt(parameter int, value float64) Option { return option.NewFixedAt(parameter, value) }

// Gradient supplies the model's derivatives: f sets gradient[j] to ∂model/∂b[j].
// The fit compares them with differences once, at its end, and gives [lsq.ErrDomain] if they are wrong.
func Gradient[X any](f func(x X, b, gradient []float64)) Option {
	return option.New(option.Gradient, func(s *option.Set) { s.Gradient = f })
}

// HuberLoss replaces r² with 2c·|r| − c² where |r| > c, which limits the pull of an
// outlier. The residuals r are weighted, so under [lsq.Sigmas] c counts standard deviations.
func HuberLoss(c float64) Option {
	return option.New(option.Loss, func(s *option.Set) { s.Tuning = c })
}

// CauchyLoss replaces r² with c²·ln(1 + r²/c²), under which a far outlier has
// almost no pull. It needs a better start than [HuberLoss] does.
func CauchyLoss(c float64) Option {
	return option.New(option.Loss, func(s *option.Set) { s.Tuning, s.Cauchy = c, true })
}
