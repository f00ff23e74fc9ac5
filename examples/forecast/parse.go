package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// sampleTime shows the best way to write a time, in error messages.
const sampleTime = "2026-01-31T08:00:00Z"

var errNoDate = errors.New("no date")

var dateStart = regexp.MustCompile(`^\d{1,4}[-/.]\d\d?[-/.]\d`)

// respell leaves a time with fewer spellings.
var respell = strings.NewReplacer("/", "-", " UTC", "", " GMT", "", "UTC", "", " Z", "Z", " +", "+", " -", "-")

// clockLayouts are what may follow a date. Seconds may have a fraction.
var clockLayouts = []string{
	" 15:04:05Z07:00", " 15:04:05", "", " 15:04", " 15:04:05Z0700", " 15:04:05Z07", " 15:04:05Z0700 MST",
	" 15:04Z07:00", " 15:04Z0700", " 15:04Z07", " 3:04:05 PM", " 3:04 PM",
}

// parseDate reads a date, with or without a time of day, which is in UTC unless it has an offset.
func parseDate(text string) (time.Time, error) {
	if !dateStart.MatchString(text) {
		return time.Time{}, errNoDate
	}
	plain := respell.Replace(strings.ToUpper(text))
	if date, rest, found := strings.Cut(plain, "T"); found && startsWithDigit(rest) {
		plain = date + " " + rest
	}
	parse := func(dateLayout string) (time.Time, bool) {
		for _, clockLayout := range clockLayouts {
			if t, err := time.Parse(dateLayout+clockLayout, plain); err == nil {
				return t, true
			}
		}
		return time.Time{}, false
	}
	for _, layout := range []string{"2006-1-2", "2.1.2006"} {
		if t, ok := parse(layout); ok {
			return t, nil
		}
	}
	dayFirst, isDayFirst := parse("2-1-2006")
	monthFirst, isMonthFirst := parse("1-2-2006")
	switch {
	case isDayFirst && isMonthFirst && !dayFirst.Equal(monthFirst):
		return time.Time{}, fmt.Errorf("the time %s is ambiguous: the day or the month may be first; write it like %s",
			text, sampleTime)
	case isDayFirst:
		return dayFirst, nil
	case isMonthFirst:
		return monthFirst, nil
	}
	return time.Time{}, errNoDate
}

// unixUnits gives the unit of a Unix time, from its digits before any point.
var unixUnits = map[int]string{9: "s", 10: "s", 12: "ms", 13: "ms", 16: "us", 19: "ns"}

// parseUnix reads a Unix time.
func parseUnix(text string) (time.Time, error) {
	if text == "" || strings.Trim(text, ".,0123456789") != "" {
		return time.Time{}, fmt.Errorf("the time %.40q is neither like %s nor Unix seconds", text, sampleTime)
	}
	number := strings.Replace(text, ",", ".", 1)
	whole, _, _ := strings.Cut(number, ".")
	since, err := time.ParseDuration(number + unixUnits[len(whole)]) // exact, as a float64 is not
	if err != nil || since == 0 {
		return time.Time{}, fmt.Errorf("the time %s is ambiguous: Unix seconds have 9 or 10 digits; write it like %s",
			text, sampleTime)
	}
	return time.Unix(0, 0).Add(since), nil
}

// isCompactDate reports whether the text reads as a date and a time, like 2026030108, as some Unix times do.
func isCompactDate(text string) bool {
	const layout = "200601021504"
	t, err := time.Parse(layout[:min(len(text), len(layout))], text)
	return err == nil && t.Year() >= 1900
}

// decimals reads values with a decimal point or a decimal comma. In 1,234 the mark might
// separate thousands instead, which only the file's other values can rule out.
type decimals struct {
	mark      string // "." or ",", once a value has had one
	proven    bool   // some mark cannot have separated thousands
	whole     bool   // some value had no mark
	separator rune
	doubt     error // for the first value whose mark may separate thousands
}

var thousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)

// parse reads the value on a line whose fields have that separator.
func (d *decimals) parse(text string, separator rune, line int) (float64, error) {
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("the value %.40q is not a finite number, like 1234.5", text)
	}
	at := strings.IndexAny(text, ".,")
	if at < 0 {
		d.whole = true
		return value, nil
	}
	d.separator = separator
	d.mark = cmp.Or(d.mark, text[at:at+1])
	switch {
	case d.mark != text[at:at+1]:
		return 0, fmt.Errorf("the value %s is ambiguous, as earlier ones have %q for their decimal mark", text, d.mark)
	case !thousands.MatchString(text):
		d.proven = true
	case d.doubt == nil:
		d.doubt = fmt.Errorf("line %d: the value %s is ambiguous: its %q may separate thousands; write it like 1234.5",
			line, text, d.mark)
	}
	return value, nil
}

// err returns an error if the marks may all separate thousands. A point is taken to be decimal. Between
// semicolons so is a comma, but neither is if other values have no mark, as in 999 and then 1.000.
func (d *decimals) err() error {
	suspect := d.mark == ","
	if d.separator == ';' {
		suspect = d.whole
	}
	if suspect && !d.proven {
		return d.doubt
	}
	return nil
}
