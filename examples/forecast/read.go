package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A reader reads a sample from each line of a table.
type reader struct {
	column string // the name or the number of the values' column, or "" if the lines must show it

	line     int      // the number of the current line
	heading  string   // the last line before the samples
	names    []string // the fields of the heading
	samples  int
	valueAt  int  // the index of the value among the fields of the previous sample
	certain  bool // whether some time reads in only one way
	decimals decimals
	buffer   *bufio.Reader // which every line's csv.Reader shares
}

// read passes the sample on each line to add. It skips blank lines, comments and headings.
func read(in io.Reader, column string, add func(t time.Time, value float64) error) error {
	r := reader{column: column, buffer: bufio.NewReader(nil)}
	lines := bufio.NewScanner(in)
	lines.Split(scanLines)
	first := 0 // the line of the first sample
	for lines.Scan() {
		r.line++
		text := strings.Trim(lines.Text(), "\uFEFF ")
		switch {
		case strings.Trim(text, separators+` "`) == "" || comment.MatchString(text) || text == r.heading:
			continue
		case r.samples == 0 && !data.MatchString(text):
			r.heading = text
			continue
		}
		t, value, err := r.sample(text)
		if err == nil {
			err = add(t, value)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
		r.samples++
		first = cmp.Or(first, r.line)
	}
	switch {
	case lines.Err() != nil:
		return fmt.Errorf("line %d: %w", r.line+1, lines.Err())
	case r.samples == 0:
		return errors.New("a trend needs samples at two or more times, on lines of UTF-8 like " + sampleTime + ",61.2")
	case !r.certain:
		return fmt.Errorf("line %d: the times could be Unix seconds or dates; write them like %s", first, sampleTime)
	}
	return r.decimals.err()
}

// scanLines is [bufio.ScanLines] for lines that may also end with a bare carriage return.
func scanLines(text []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(text, "\r\n")
	if end >= 0 && end+1 < len(text) && text[end] == '\r' && text[end+1] != '\n' {
		return end + 1, text[:end], nil
	}
	return bufio.ScanLines(text, atEOF)
}

// separators are those that a line may have, in the order in which they are tried. Spaces come after them.
const separators = ";\t,"

var (
	comment = regexp.MustCompile(`^\s*(#|//)`)
	spaces  = regexp.MustCompile(`  +| (\S+)$`) // between columns: a run, or one before the last word
	clock   = regexp.MustCompile(`^[-+]?\d+:\d\d`)

	// In 2026-03-01 08,5 the 08 may be an hour, or the start of the value.
	bareHour = regexp.MustCompile(`^\d+[-/.]\d+[-/.]\d+ \d+,`)

	// A line is data, and no heading, if it starts with a digit or has a field that is a number.
	data = regexp.MustCompile(`^\W*\d|([;\t,]|  )[ "]*[-+]?[\d.]*\d[ "]*($|[;\t,]|  )`)

	// A field may be meant as the value if it is one number, even with a unit or a separator of thousands.
	amount = regexp.MustCompile(`^\W*[\d,]*\.?[\d,]*\d([eE][-+]?\d+)?\D*$`)
)

// sample reads one line. Its separator is the first one that leaves a time in a field of its own.
func (r *reader) sample(text string) (time.Time, float64, error) {
	var firstErr error
	for _, separator := range separators + " " {
		fields := r.split(text, separator)
		if len(fields) < 2 || separator == ' ' && bareHour.MatchString(text) {
			continue
		}
		t, at, err := findTime(fields)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		r.certain = r.certain || !isCompactDate(fields[at])
		valueAt, err := r.findValue(fields, at, separator)
		if err != nil {
			return time.Time{}, 0, err
		}
		r.valueAt = valueAt
		value, err := r.decimals.parse(fields[valueAt], separator, r.line)
		return t, value, err
	}
	return time.Time{}, 0, cmp.Or(firstErr, fmt.Errorf("%.40q is not a time and a value", text))
}

// split returns the fields of a line, without their quotes and outer spaces, or nil if it lacks the separator.
func (r *reader) split(text string, separator rune) []string {
	if !strings.ContainsRune(text, separator) {
		return nil
	}
	if separator == ' ' {
		text = spaces.ReplaceAllString(text, "\t$1")
		separator = '\t'
	}
	r.buffer.Reset(strings.NewReader(text))
	record := csv.NewReader(r.buffer)
	record.Comma = separator
	record.LazyQuotes = true
	record.TrimLeadingSpace = separator != '\t'
	fields, _ := record.Read() // with lazy quotes, any line is a record
	for k := range fields {
		fields[k] = strings.TrimSpace(fields[k])
	}
	return fields
}

// findTime returns the first time among the fields, and its index. A clock in the next field is a part of it.
// A number counts as a Unix time only if it is the first field to start with a digit, and the line has no date.
func findTime(fields []string) (t time.Time, at int, err error) {
	for k, text := range fields {
		if k+1 < len(fields) && clock.MatchString(fields[k+1]) {
			text += " " + fields[k+1]
		}
		if t, err := parseDate(text); !errors.Is(err, errNoDate) {
			return t, k, err
		}
	}
	at = max(0, slices.IndexFunc(fields, startsWithDigit))
	if at == len(fields)-1 { // that is the value
		at = 0
	}
	t, err = parseUnix(fields[at])
	return t, at, err
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

// findValue returns the index of the value, among fields that have a time at another. Unless a column was
// chosen or has the heading "value", the value is the line's only number, and must stay in one column.
func (r *reader) findValue(fields []string, timeAt int, separator rune) (int, error) {
	if r.samples == 0 {
		r.names = r.split(strings.TrimRight(r.heading, separators), separator)
		if r.column == "" && r.indexOf("value") >= 0 {
			r.column = "value"
		}
	}
	var numbers []int
	for k, text := range fields {
		if k != timeAt && amount.MatchString(text) {
			numbers = append(numbers, k)
		}
	}
	hasStrayComma := separator == ',' && r.names != nil && len(numbers) > 1 && slices.Max(numbers) >= len(r.names)
	switch {
	case hasStrayComma:
		return 0, errors.New("there are more numbers than headings; write a value without commas, like 1234.5")
	case r.column != "":
		at := r.indexOf(r.column)
		if at < 0 || at >= len(fields) || at == timeAt {
			return 0, fmt.Errorf("there is no column %q of values", r.column)
		}
		return at, nil
	case len(numbers) > 1:
		return 0, errors.New("there are several numbers; choose the value with -column, or write it without commas")
	case r.samples > 0 && r.valueAt < len(fields) && r.valueAt != timeAt:
		return r.valueAt, nil
	case len(numbers) == 1:
		return numbers[0], nil
	}
	return (timeAt + 1) % len(fields), nil // which is no number, as its error will say
}

// indexOf returns the index of the column with that heading or that number, or −1.
func (r *reader) indexOf(column string) int {
	if number, err := strconv.Atoi(column); err == nil {
		return number - 1
	}
	return slices.IndexFunc(r.names, func(name string) bool { return strings.EqualFold(name, column) })
}
