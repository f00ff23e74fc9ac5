package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lsq/lsq/internal/label"
)

// A Kind is the kind of a term.
type Kind uint8

const (
	Constant Kind = iota // the intercept
	Number               // a power of one x
	Factor               // a column for each level, except perhaps the reference
	Product              // the interaction of two earlier terms
	Absorbed             // a factor that is eliminated, and has no columns
)

// A Source says whether a number is the caller's x or a function of it. The one cannot stand for the other.
type Source uint8

const (
	Unstated Source = iota // either will do
	Given                  // the caller's x itself
	Computed               // the caller's function of x
	Splined                // a spline's function of x
	Periodic               // a sine or a cosine of x
)

// A Term is one entry of a design.
type Term struct {
	Kind      Kind
	Source    Source
	Open      bool         // a stream's factor, which may gain levels
	Whole     bool         // a factor that has columns for its first level too
	Name      string       // "" if the caller gave none
	Power     int          // of a number
	Levels    []string     // of a factor, with the reference first
	Codes     *label.Index // the inverse of Levels
	Reference string       // the level that is to come first, if the caller chose one
	Spline    *Spline      // if the Source is Splined
	Harmonic  *Harmonic    // if the Source is Periodic
	Probes    *Probes      // if the Source is Computed
	Of        [2]int       // a product's two terms, which come before it
}

// SetLevels gives a factor its levels, and reports whether they are distinct, and at least one.
func (t *Term) SetLevels(levels []string) bool {
	t.Codes = label.NewIndex(levels)
	t.Levels = t.Codes.Labels
	return len(levels) > 0 && len(t.Levels) == len(levels)
}

// Labelled reports whether the term's data is labels.
func (t *Term) Labelled() bool { return t.Kind == Factor || t.Kind == Absorbed }

// inBasis reports whether the term is one of several columns that the caller added at once, and knows by one name.
func (t *Term) inBasis() bool { return t.Spline != nil || t.Harmonic != nil }

// Multipliable reports whether the term can be part of an interaction.
func (t *Term) Multipliable() bool { return t.Kind != Constant && t.Kind != Absorbed }

// Alike reports whether two terms were declared in the same way, whatever each has since learnt from its rows.
func (t *Term) Alike(o *Term) bool {
	return t.Kind == o.Kind && t.Name == o.Name && t.Power == o.Power && t.Source == o.Source && t.Of == o.Of &&
		t.Harmonic.Equal(o.Harmonic)
}

// Terms are the entries of a design, in the caller's order.
type Terms []Term

// Has reports whether some term is of that kind.
func (terms Terms) Has(kind Kind) bool {
	for t := range terms {
		if terms[t].Kind == kind {
			return true
		}
	}
	return false
}

// NeedRows reports whether the columns depend on the data: on its labels, or on the quantiles of an x.
func (terms Terms) NeedRows() bool {
	for t := range terms {
		if terms[t].Labelled() || terms[t].Spline != nil {
			return true
		}
	}
	return false
}

// Multiplies reports whether any term is a power or a product, without which nothing is centred.
func (terms Terms) Multiplies() bool {
	for t := range terms {
		if terms[t].Power > 1 || terms[t].Kind == Product {
			return true
		}
	}
	return false
}

// Unnamed reports whether the terms are all plain columns without names.
func (terms Terms) Unnamed() bool {
	return !slices.ContainsFunc(terms, func(t Term) bool { return t.Kind != Number || t.Power != 1 || t.Name != "" })
}

// UnnamedFields counts the terms that are columns of a table without names.
func (terms Terms) UnnamedFields() (count int) {
	for t := range terms {
		if term := &terms[t]; term.Kind == Number && term.Source == Unstated && term.Name == "" {
			count++
		}
	}
	return count
}

// Name returns the name of term t. One that the caller has not named is x1, x2, …, by its place.
func (terms Terms) Name(t int) string {
	term := &terms[t]
	if term.Kind == Constant {
		return "intercept"
	}
	name := term.Name
	if name == "" {
		n := 1
		for _, earlier := range terms[:t] {
			if earlier.Multipliable() { // a number, a factor or a product
				n++
			}
		}
		name = "x" + strconv.Itoa(n)
	}
	if term.Power > 1 {
		return name + "^" + strconv.Itoa(term.Power)
	}
	return name
}

// Group returns the name by which the caller knows term t. The columns of a basis share one.
func (terms Terms) Group(t int) string {
	switch term := &terms[t]; {
	case term.inBasis():
		return term.Name[:max(0, strings.LastIndexByte(term.Name, '['))]
	case term.Kind == Product && terms.hasBasis(t):
		return terms.Group(term.Of[0]) + ":" + terms.Group(term.Of[1])
	}
	return terms.Name(t)
}

// hasBasis reports whether term t is a column of a basis, or a product that contains one.
func (terms Terms) hasBasis(t int) bool {
	term := &terms[t]
	return term.inBasis() || term.Kind == Product && (terms.hasBasis(term.Of[0]) || terms.hasBasis(term.Of[1]))
}

// Find returns the first term of that name, or all the terms of a basis or of its interaction.
func (terms Terms) Find(name string) (found []int) {
	for t := range terms {
		if terms.Group(t) == name && (found == nil || terms.hasBasis(t) && terms.hasBasis(found[0])) {
			found = append(found, t)
		}
	}
	return found
}

// MaxOrder is the most terms that an interaction may multiply.
// It is far above any use, and keeps products and their names within bounds.
const MaxOrder = 8

// Order is how many plain terms are multiplied in term t.
func (terms Terms) Order(t int) int {
	if of := terms[t].Of; terms[t].Kind == Product {
		return terms.Order(of[0]) + terms.Order(of[1])
	}
	return 1
}
