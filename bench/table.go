package main

import (
	"fmt"
	"strings"
)

// heading starts a Markdown table.
func heading(columns ...string) {
	fmt.Println()
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

// row prints one row of a table.
func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// duration formats a time with three digits and a unit. It is empty for a contestant that sat out.
func duration(seconds float64) string {
	if seconds == 0 {
		return ""
	}
	for _, unit := range []string{"s", "ms", "µs"} {
		if seconds >= 0.9995 { // which rounds to 1 or more
			return fmt.Sprintf("%.3g %s", seconds, unit)
		}
		seconds *= 1000
	}
	return fmt.Sprintf("%.3g ns", seconds)
}

// ratio formats the ratio of two times. It is empty if the first contestant sat out.
func ratio(a, b float64) string {
	if a == 0 {
		return ""
	}
	return fmt.Sprintf("%.3g×", a/b)
}
