// Forecast reads a time and a value from each line of standard input, and says
// when their trend will rise to a limit, with a confidence interval.
//
//	go run ./examples/forecast -limit 100 < examples/forecast/disk.csv
//	go run ./examples/forecast -limit 80 -seasons 1d,7d -svg load.svg < examples/forecast/load.csv
//
// Commas, semicolons, tabs or spaces separate the columns. A time is a date, with or without a time of
// day and an offset from UTC, or Unix seconds or milliseconds. Headings, comments and columns of text are
// skipped. Memory is constant, unless -span, -seasons or -svg needs the samples.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/plot"
)

// settings are the values of the flags.
type settings struct {
	limit   float64
	span    time.Duration // or 0, for all the samples
	seasons []time.Duration
	column  string
	picture string
}

func main() {
	var set settings
	flag.Float64Var(&set.limit, "limit", 100, "the value to watch for")
	flag.Func("span", "fit only this `duration` of the latest time, such as 6h or 30d (default: all of it)", set.setSpan)
	flag.Func("seasons", "the `periods` with which the values repeat, such as 24h,168h or 1d,7d", set.setSeasons)
	flag.StringVar(&set.column, "column", "", "the `heading` of the values, or the number of their column from 1")
	flag.StringVar(&set.picture, "svg", "", "draw the samples and the forecast in this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "forecast: it takes no file names; use < file")
		os.Exit(2)
	}
	if err := forecast(os.Stdin, os.Stdout, set); err != nil {
		fmt.Fprintln(os.Stderr, "forecast:", err)
		os.Exit(1)
	}
}

func (s *settings) setSpan(text string) (err error) {
	s.span, err = parseDuration(text)
	return err
}

func (s *settings) setSeasons(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		period, err := parseDuration(strings.TrimSpace(text))
		if err != nil {
			return err
		}
		s.seasons = append(s.seasons, period)
	}
	return nil
}

// parseDuration is [time.ParseDuration], but also reads a number of days, such as 7d.
func parseDuration(text string) (time.Duration, error) {
	goText, factor := text, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, ".0123456789") == "" {
		goText, factor = days+"h", 24
	}
	d, err := time.ParseDuration(goText)
	if err != nil || d.Abs() > math.MaxInt64/factor {
		return 0, fmt.Errorf("%q is not a duration like 90m, 24h or 7d", text)
	}
	return d * factor, nil
}

// level is the confidence level of every interval.
const level = 0.95

// forecast fits a trend to the samples in the input, prints it and when it reaches the limit, and draws any picture.
func forecast(in io.Reader, out io.Writer, set settings) error {
	if math.IsNaN(set.limit) || math.IsInf(set.limit, 0) {
		return errors.New("the limit must be finite")
	}
	samples, err := newSeries(set)
	if err != nil {
		return err
	}
	if err := read(in, set.column, samples.add); err != nil {
		return err
	}
	trend, err := samples.fit(set.seasons)
	if err != nil {
		return err
	}
	if err := report(out, trend, samples.latest, set.limit); err != nil {
		return err
	}
	if set.picture == "" {
		return nil
	}
	return draw(samples, trend, set)
}

// report prints the trend at the latest time, when it reaches the limit, and what kind of noise it has.
func report(out io.Writer, trend *lsq.Trend, latest time.Time, limit float64) error {
	crossing, err := trend.RisesTo(limit, latest, level)
	if err != nil {
		return err
	}
	const day = 24 * time.Hour
	fmt.Fprintf(out, "At %s the trend is %.6g, and changes by %.4g a day",
		show(latest), trend.At(latest), trend.Slope(day))
	lo, hi := trend.SlopeInterval(day, level)
	if !math.IsNaN(lo) { // two samples give no interval
		fmt.Fprintf(out, " (95%%: %.4g to %.4g)", lo, hi)
	}
	verdict := describe(crossing, limit)
	if lo < 0 && hi > 0 {
		verdict += " But the data cannot tell whether it rises or falls."
	}
	_, err = fmt.Fprintf(out, ".\n%s\n%s", verdict, describeNoise(trend))
	return err
}

// describeNoise returns the line of the trend's summary that says what kind of noise it found, if there is one.
func describeNoise(trend *lsq.Trend) string {
	for line := range strings.Lines(trend.Result.String()) {
		if finding, ok := strings.CutPrefix(line, "the errors "); ok {
			return "The ranges " + strings.TrimSpace(finding) + ".\n"
		}
	}
	return ""
}

// draw saves a picture of the samples, their trend and the forecast as an SVG file.
func draw(samples *series, trend *lsq.Trend, set settings) error {
	times, values := samples.fitted()
	var svg bytes.Buffer
	err := plot.Trend(&svg, times, values, trend, plot.Limit(set.limit), plot.Level(level), plot.Labels("time", "value"))
	if err != nil {
		return err
	}
	return os.WriteFile(set.picture, svg.Bytes(), 0o644)
}

func show(t time.Time) string { return t.UTC().Round(time.Second).Format(time.RFC3339) }

// describe says in words when the trend reaches the limit. In a forecast, a zero time means never.
func describe(f lsq.Forecast, limit float64) string {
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
