package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/lsq/lsq"
)

// read adds the sample on each line to the stream, and returns the latest time among them.
// Under a span, that leaves out a stray time, such as one with a mistyped year.
func read(in io.Reader, stream *lsq.TrendStream, span time.Duration) (time.Time, error) {
	lines := csv.NewReader(in)
	lines.FieldsPerRecord = -1
	lines.ReuseRecord = true
	lines.TrimLeadingSpace = true

	var latest, previous time.Time
	ambiguous := true // whether every time so far also reads as a date and an hour
	for first := true; ; first = false {
		fields, err := lines.Read()
		if err == io.EOF {
			break
		}
		if err != nil {
			return time.Time{}, err
		}
		if isBlank(fields) || first && isHeading(fields) {
			continue
		}
		t, err := add(stream, fields)
		if err != nil {
			line, _ := lines.FieldPos(0)
			return time.Time{}, fmt.Errorf("line %d: %w", line, err)
		}
		latest = advance(latest, previous, t, span)
		previous = t
		ambiguous = ambiguous && isDateAndHour(timeField(fields))
	}
	if ambiguous && !previous.IsZero() {
		return time.Time{}, fmt.Errorf("the times, such as %d, could be Unix seconds or dates; write them like %s",
			previous.Unix(), sampleTime)
	}
	return latest, nil
}

// add adds the sample on one line to the stream, and returns its time.
func add(stream *lsq.TrendStream, fields []string) (time.Time, error) {
	if len(fields) != 2 {
		return time.Time{}, fmt.Errorf("%.40q is not just a time, a comma and a value, ended by a line feed",
			strings.Join(fields, ","))
	}
	t, err := parseTime(timeField(fields))
	if err != nil {
		return time.Time{}, err
	}
	value, err := strconv.ParseFloat(valueField(fields), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return time.Time{}, fmt.Errorf("the value %q is not a finite number", fields[1])
	}
	return t, stream.Add(t, value)
}

// advance returns the latest time, once a sample at t has followed one at previous.
// Under a span, a time counts only when its neighbour in the input is within that span of it.
func advance(latest, previous, t time.Time, span time.Duration) time.Time {
	if span == 0 {
		return later(latest, t)
	}
	if t.Sub(previous).Abs() >= span {
		return latest
	}
	if latest.Sub(t) >= span { // two samples agree on a much earlier time, so the latest was itself a stray
		return later(previous, t)
	}
	return later(latest, later(previous, t))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// timeField returns a line's time, without the byte order mark that may begin a file.
func timeField(fields []string) string {
	return strings.TrimSpace(strings.TrimPrefix(fields[0], "\uFEFF"))
}

func valueField(fields []string) string { return strings.TrimSpace(fields[1]) }

func isBlank(fields []string) bool { return strings.TrimSpace(strings.Join(fields, "")) == "" }

// isHeading reports whether a line has two fields, but neither a time nor a number.
func isHeading(fields []string) bool {
	if len(fields) != 2 {
		return false
	}
	_, timeErr := parseTime(timeField(fields))
	_, valueErr := strconv.ParseFloat(valueField(fields), 64)
	return timeErr != nil && valueErr != nil
}

// isDateAndHour reports whether the text reads as a date and an hour, like 2026030108, as some Unix times do.
func isDateAndHour(text string) bool {
	t, err := time.Parse("2006010215", text)
	return err == nil && t.Year() >= 1900
}

// sampleTime shows the best way to write a time, in error messages.
const sampleTime = "2026-01-31T08:00:00Z"

// parseTime reads a time in RFC 3339 form, a date with or without a time, or Unix seconds of 9 or 10 digits.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime + "Z07:00", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	isNumber := text != "" && strings.Trim(text, ".0123456789") == ""
	if !isNumber {
		return time.Time{}, fmt.Errorf("the time %q is neither like %s nor Unix seconds", text, sampleTime)
	}
	since, err := time.ParseDuration(text + "s") // exact, as a float64 is not
	if err != nil || since < 1e8*time.Second {
		return time.Time{}, fmt.Errorf("the time %s is ambiguous: Unix seconds have 9 or 10 digits; write it like %s",
			text, sampleTime)
	}
	return time.Unix(0, 0).Add(since), nil
}
