package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// readHouses reads sales from CSV, whose first line names the columns.
func readHouses(r io.Reader) ([]house, error) {
	lines := csv.NewReader(r)
	lines.TrimLeadingSpace = true
	lines.FieldsPerRecord = -1 // as a blank line may have fewer
	header, err := lines.Read()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	}
	if err != nil {
		return nil, err
	}
	columns, err := findColumns(header)
	if err != nil {
		return nil, err
	}
	var houses []house
	for {
		record, err := lines.Read()
		if errors.Is(err, io.EOF) {
			return houses, nil
		}
		if err != nil {
			return nil, err
		}
		line, _ := lines.FieldPos(0)
		if strings.Join(record, "") == "" { // as a spreadsheet saves an empty row
			continue
		}
		if len(record) != len(header) {
			return nil, fmt.Errorf("line %d has %d fields, and the first line has %d", line, len(record), len(header))
		}
		h, err := parseSale(func(name string) string { return record[columns[name]] })
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		houses = append(houses, h)
	}
}

// findColumns returns the place in the header of each column that a sale needs.
func findColumns(header []string) (map[string]int, error) {
	const byteOrderMark = "\ufeff"
	names := make([]string, len(header))
	for k, name := range header {
		names[k] = strings.ToLower(strings.TrimSpace(strings.TrimPrefix(name, byteOrderMark)))
	}
	columns := map[string]int{}
	for _, name := range []string{"area", "age", "town", "price"} {
		k := slices.Index(names, name)
		if k < 0 || slices.Contains(names[k+1:], name) {
			return nil, fmt.Errorf("the first line must name one column %q, in UTF-8 with commas between the names; "+
				"it has %q", name, header)
		}
		columns[name] = k
	}
	return columns, nil
}

// parseSale reads a house and its price from the fields that have their names.
func parseSale(field func(name string) string) (house, error) {
	h, err := parseHouse(field)
	if err != nil {
		return h, err
	}
	h.price, err = parsePositive("price", field("price"))
	return h, err
}

// parseHouse reads a house without its price, from the fields of a line or of a request.
func parseHouse(field func(name string) string) (h house, err error) {
	h.area, err = parsePositive("area", field("area"))
	if err != nil {
		return h, err
	}
	h.age, err = parseNumber("age", field("age"))
	if err != nil {
		return h, err
	}
	town := strings.TrimSpace(field("town"))
	h.town = strings.ToLower(town) // as each spelling would otherwise be a level of its own
	switch {
	case h.age < 0:
		return h, fmt.Errorf("age is %v, and must be 0 or more", h.age)
	case town == "":
		return h, errors.New("town is missing")
	case !utf8.ValidString(town):
		return h, fmt.Errorf("town is %q, which is not UTF-8", town)
	}
	return h, nil
}

// parsePositive reads the named number, which must be above 0.
func parsePositive(name, text string) (float64, error) {
	x, err := parseNumber(name, text)
	if err == nil && x <= 0 {
		return 0, fmt.Errorf("%s is %v, and must be above 0", name, x)
	}
	return x, err
}

// parseNumber reads the named number, which must be finite.
func parseNumber(name, text string) (float64, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, fmt.Errorf("%s is missing", name)
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("%s is %q, and must be a plain number, such as 1234.5", name, text)
	}
	return x, nil
}
