// Forecast reads timestamp,value lines from standard input, and says
// when their trend will rise to a limit, with a confidence interval.
//
//	go run ./examples/forecast -limit 100 < examples/forecast/disk.csv
//
// A timestamp is in RFC 3339 form, a date with or without a time in UTC, or Unix
// seconds of 9 or 10 digits. The first line may be a heading. Memory is constant, unless -span
// asks for the latest samples only.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/lsq/lsq"
)

func main() {
	limit := flag.Float64("limit", 100, "the value to watch for")
	span := flag.Duration("span", 0, "fit only this much of the latest time, such as 6h (default: all of it)")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "forecast: it takes no file names; use < file")
		os.Exit(2)
	}
	if err := forecast(os.Stdin, os.Stdout, *limit, *span); err != nil {
		fmt.Fprintln(os.Stderr, "forecast:", err)
		os.Exit(1)
	}
}

// level is the confidence level of every interval.
const level = 0.95

// forecast fits a trend to the samples in the input, and prints it and when it reaches the limit.
// Unless span is 0, it fits only that much of the latest time.
func forecast(in io.Reader, out io.Writer, limit float64, span time.Duration) error {
	if math.IsNaN(limit) || math.IsInf(limit, 0) {
		return errors.New("the limit must be finite")
	}
	stream, err := newStream(span)
	if err != nil {
		return err
	}
	latest, err := read(in, stream, span)
	if err != nil {
		return err
	}
	trend, err := stream.Solve()
	if errors.Is(err, lsq.ErrTooFewRows) || errors.Is(err, lsq.ErrSingular) {
		return errors.New("a trend needs samples at two or more times")
	}
	if err != nil {
		return err
	}

	const day = 24 * time.Hour
	fmt.Fprintf(out, "At %s the trend is %.6g, and changes by %.4g a day",
		latest.UTC().Format(time.RFC3339), trend.At(latest), trend.Slope(day))
	lo, hi := trend.SlopeInterval(day, level)
	if !math.IsNaN(lo) { // two samples give no interval
		fmt.Fprintf(out, " (95%%: %.4g to %.4g)", lo, hi)
	}

	crossing, err := trend.RisesTo(limit, latest, level)
	if err != nil {
		return err
	}
	verdict := describe(crossing, limit)
	if lo < 0 && hi > 0 {
		verdict += " But the data cannot tell whether it rises or falls."
	}
	_, err = fmt.Fprintf(out, ".\n%s\n", verdict)
	return err
}

// newStream returns a stream that keeps a span of the latest time, or for a span of 0, all of it.
func newStream(span time.Duration) (*lsq.TrendStream, error) {
	if span == 0 {
		return new(lsq.TrendStream), nil
	}
	return lsq.NewTrendWindow(span)
}

// describe says in words when the trend reaches the limit. In a forecast, a zero time means never.
func describe(f lsq.Forecast, limit float64) string {
	show := func(t time.Time) string { return t.Round(time.Second).Format(time.RFC3339) }
	switch {
	case f.Past:
		return fmt.Sprintf("It is already above %g, or at it.", limit)
	case !f.When.IsZero() && !f.Latest.IsZero():
		return fmt.Sprintf("It reaches %g at %s (95%%: %s to %s).",
			limit, show(f.When), show(f.Earliest), show(f.Latest))
	case !f.When.IsZero():
		return fmt.Sprintf("It reaches %g at %s (95%%: %s at the earliest, and perhaps never).",
			limit, show(f.When), show(f.Earliest))
	case !f.Earliest.IsZero():
		return fmt.Sprintf("It is below %g and not rising, so it never reaches that (95%%: %s at the earliest).",
			limit, show(f.Earliest))
	default:
		return fmt.Sprintf("It is below %g and not rising, so it never reaches that.", limit)
	}
}
