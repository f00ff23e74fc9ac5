// Package report formats numbers, names and tables for the String methods of the module.
package report

import (
	"strconv"
	"strings"
	"text/tabwriter"
)

// Number shows six significant digits, at any magnitude.
func Number(v float64) string { return strconv.FormatFloat(v+0, 'g', 6, 64) }

// Exact shows as many digits as it takes to identify v.
func Exact(v float64) string {
	if a := max(v, -v); a >= 1e-4 && a < 1e21 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strconv.FormatFloat(v+0, 'g', -1, 64)
}

// Name shows a caller's text as it is, or quoted if it could disturb a table or a terminal.
func Name(s string) string {
	if q := strconv.Quote(s); s == "" || q[1:len(q)-1] != s {
		return q
	}
	return s
}

// Table aligns the rows' cells to the right, and ends each row with a newline.
func Table(rows [][]string, gap int) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 0, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		w.Write([]byte(strings.Join(row, "\t"+strings.Repeat(" ", gap)) + "\t\n"))
	}
	w.Flush()
	return b.String()
}

// Short shows four significant digits, which is enough for a test statistic.
func Short(v float64) string { return strconv.FormatFloat(v+0, 'g', 4, 64) }

// Sign is the operator before the magnitude of a, in a sum.
func Sign(a float64) string {
	if a < 0 {
		return " - "
	}
	return " + "
}

// List joins the names of some columns.
func List(names []string, columns []int) string {
	var list []string
	for _, j := range columns {
		list = append(list, Name(names[j]))
	}
	return strings.Join(list, ", ")
}
