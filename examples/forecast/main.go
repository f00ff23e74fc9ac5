// Forecast reads timestamp,value lines from standard input, and says when their trend will rise to a limit, with a range.
//
//	go run ./examples/forecast -limit 100 < examples/forecast/disk.csv
//
// A timestamp is in RFC 3339 form, a date with or without a time in UTC, or Unix
// seconds of 9 or 10 digits. The first line may be a heading. Memory is constant, unless -span
// asks for the latest samples only.
package main

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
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

func forecast(in io.Reader, out io.Writer, limit float64, span time.Duration) (err error) {
	if math.IsNaN(limit) || math.IsInf(limit, 0) {
		return errors.New("the limit must be finite")
	}
	stream := new(lsq.TrendStream)
	if span != 0 {
		if stream, err = lsq.NewTrendWindow(span); err != nil {
			return err
		}
	}
	latest, err := read(in, stream, span)
	if err != nil {
		return err
	}
	trend, err := stream.Solve()
	if errors.Is(err, lsq.ErrTooFewRows) || errors.Is(err, lsq.ErrSingular) {
		return errors.New("a trend needs samples at two or more times")
	} else if err != nil {
		return err
	}

	const day = 24 * time.Hour
	now := trend.At(latest)
	fmt.Fprintf(out, "At %s the trend is %.6g, and changes by %.4g a day", latest.UTC().Format(time.RFC3339), now, trend.Slope(day))
	lo, hi := trend.SlopeInterval(day, 0.95)
	if !math.IsNaN(lo) {
		fmt.Fprintf(out, " (95%%: %.4g to %.4g)", lo, hi)
	}
	verdict := fmt.Sprintf("It is below %g and not rising, so it never reaches that.", limit)
	f, err := trend.RisesTo(limit, latest, 0.95)
	show := func(t time.Time) string { return t.Round(time.Second).Format(time.RFC3339) }
	switch {
	case err != nil:
		return err
	case f.Past:
		verdict = fmt.Sprintf("It is already above %g, or at it.", limit)
	case !f.When.IsZero() && !f.Latest.IsZero():
		verdict = fmt.Sprintf("It reaches %g at %s (95%%: %s to %s).", limit, show(f.When), show(f.Earliest), show(f.Latest))
	case !f.When.IsZero():
		verdict = fmt.Sprintf("It reaches %g at %s (95%%: %s at the earliest, and perhaps never).", limit, show(f.When), show(f.Earliest))
	case !f.Earliest.IsZero():
		verdict = fmt.Sprintf("It is below %g and not rising, so it never reaches that (95%%: %s at the earliest).", limit, show(f.Earliest))
	}
	if lo < 0 && hi > 0 {
		verdict += " But the data cannot tell whether it rises or falls."
	}
	_, err = fmt.Fprintf(out, ".\n%s\n", verdict)
	return err
}

// read adds every line to the stream, and returns the latest time that is no stray.
func read(in io.Reader, stream *lsq.TrendStream, span time.Duration) (latest time.Time, err error) {
	var previous time.Time
	hours := true // whether every time so far also reads as a date and an hour, like 2026030108
	lines := csv.NewReader(in)
	lines.FieldsPerRecord, lines.ReuseRecord, lines.TrimLeadingSpace = -1, true, true
	for first := true; ; first = false {
		fields, err := lines.Read()
		if err == io.EOF && hours && !previous.IsZero() {
			return latest, fmt.Errorf("the times, such as %d, could be Unix seconds or dates; write them like 2026-01-31T08:00:00Z", previous.Unix())
		} else if err == io.EOF {
			return latest, nil
		} else if err != nil {
			return latest, err
		}
		if strings.TrimSpace(strings.Join(fields, "")) == "" {
			continue
		}
		if line, _ := lines.FieldPos(0); len(fields) != 2 {
			return latest, fmt.Errorf("line %d: %.40q is not just a time, a comma and a value, ended by a line feed", line, strings.Join(fields, ","))
		}
		stamp := strings.TrimSpace(strings.TrimPrefix(fields[0], "\uFEFF"))
		t, timeErr := parseTime(stamp)
		value, valueErr := strconv.ParseFloat(strings.TrimSpace(fields[1]), 64)
		switch {
		case first && timeErr != nil && valueErr != nil: // a heading
			continue
		case timeErr != nil:
			err = timeErr
		case valueErr != nil || math.IsNaN(value) || math.IsInf(value, 0):
			err = fmt.Errorf("the value %q is not a finite number", fields[1])
		default:
			err = stream.Add(t, value)
		}
		if err != nil {
			line, _ := lines.FieldPos(0)
			return latest, fmt.Errorf("line %d: %w", line, err)
		}
		switch { // under a span, a time counts once its neighbour agrees with it
		case span == 0 && t.After(latest):
			latest = t
		case t.Sub(previous).Abs() < span:
			if latest.Sub(t) >= span {
				latest = t
			}
			latest = slices.MaxFunc([]time.Time{latest, previous, t}, time.Time.Compare)
		}
		hour, notHour := time.Parse("2006010215", stamp)
		previous, hours = t, hours && notHour == nil && hour.Year() >= 1900
	}
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime + "Z07:00", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	if text != "" && strings.Trim(text, ".0123456789") == "" {
		since, err := time.ParseDuration(text + "s") // exact, as a float64 is not
		if err != nil || since < 1e8*time.Second {
			return time.Time{}, fmt.Errorf("the time %s is ambiguous: Unix seconds have 9 or 10 digits; write it like 2026-01-31T08:00:00Z", text)
		}
		return time.Unix(0, 0).Add(since), nil
	}
	return time.Time{}, fmt.Errorf("the time %q is neither like 2026-01-31T08:00:00Z nor Unix seconds", text)
}
