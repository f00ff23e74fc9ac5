package report

import (
	"log/slog"
	"math"
)

// Float is slog.Float64, except that NaN and the infinities are text, which a JSON handler can write.
func Float(key string, v float64) slog.Attr {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return slog.String(key, Number(v))
	}
	return slog.Float64(key, v)
}

// Nil is what a nil pointer logs as, such as the result of a fit that has failed.
var Nil = slog.AnyValue(nil)
