// Package report formats numbers, names and tables for the module's String
// methods, error messages and log values, so that they all look alike.
package report

import (
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Number formats v with six significant digits, at any magnitude.
func Number(v float64) string { return significant(v, 6) }

// Short formats v with four significant digits, which is enough for a test statistic.
func Short(v float64) string { return significant(v, 4) }

// Exact formats v with as many digits as it takes to identify it, and without an exponent if its size is ordinary.
func Exact(v float64) string {
	if size := math.Abs(v); size >= 1e-4 && size < 1e21 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return significant(v, -1)
}

// significant formats v with some significant digits, or for −1, with the fewest that identify it.
func significant(v float64, digits int) string {
	return strconv.FormatFloat(v+0, 'g', digits, 64) // adding 0 turns −0 into 0
}

// Sign returns the operator that stands before the magnitude of a in a sum, with a space on each side.
func Sign(a float64) string {
	if a < 0 {
		return " - "
	}
	return " + "
}

// Name returns a caller's text as it is, or quoted if it is empty or could disturb a table or a terminal.
func Name(s string) string {
	quoted := strconv.Quote(s)
	hasEscapes := quoted[1:len(quoted)-1] != s
	if s == "" || hasEscapes {
		return quoted
	}
	return s
}

// List joins the names of some columns with commas. Each column is an index into names.
func List(names []string, columns []int) string {
	var list []string
	for _, j := range columns {
		list = append(list, Name(names[j]))
	}
	return strings.Join(list, ", ")
}

// Table aligns the rows' cells to the right, with gap spaces between columns, and ends each row with a newline.
func Table(rows [][]string, gap int) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 0, ' ', tabwriter.AlignRight)
	separator := "\t" + strings.Repeat(" ", gap)
	for _, row := range rows {
		w.Write([]byte(strings.Join(row, separator) + "\t\n"))
	}
	w.Flush()
	return b.String()
}
