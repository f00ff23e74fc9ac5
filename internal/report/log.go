package report

import (
	"log/slog"
	"math"
)

// Float returns a log attribute for v. NaN and the infinities become text, which a JSON handler can write.
func Float(key string, v float64) slog.Attr {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return slog.String(key, Number(v))
	}
	return slog.Float64(key, v)
}

// Nil is what a nil pointer logs as, such as the result of a fit that has failed.
var Nil = slog.AnyValue(nil)
