package solve

import (
	"fmt"

	"github.com/lsq/lsq/internal/model"
)

// An absorbed factor has been eliminated from the sums before they reach the solver, so most of this package need not
// know of it. Its levels still stand in for a constant, and use up rows. This file has the questions about it.

// mustGiveUpOrigins reports whether m has origins, but neither a constant nor an absorbed factor to take them up.
func mustGiveUpOrigins(m *model.Model, constant int) bool {
	return m.Origins != nil && constant == model.NoColumn && m.AbsorbedLevels == 0
}

// takesUpMeans reports whether a constant or an absorbed factor takes up the means of the columns.
func (x *Solution) takesUpMeans() bool { return x.HasConstant() || x.Absorbs() }

// hasValidConstant reports whether a loaded solution is one that the solver could have made: it does not have both a
// constant and an absorbed factor, and it has one of them if it has origins.
func (x *Solution) hasValidConstant() bool {
	if x.Absorbs() {
		return !x.HasConstant()
	}
	return x.HasConstant() || x.Model.Origins == nil
}

// usesEveryRow reports whether that many independent columns, and the absorbed levels, leave no row for another column.
func (x *Solution) usesEveryRow(columns int) bool {
	return !x.Faded && float64(columns+x.Model.AbsorbedLevels) >= x.Sums.Count
}

// findOffsets brings x.Offsets up to date with γ.
func (x *Solution) findOffsets() { x.Offsets = x.LevelOffsets(x.Gamma) }

// releaseLevels lets go of what x holds for each absorbed level, which may be large.
func (x *Solution) releaseLevels() {
	x.Absorbed = nil
	x.Offsets = nil
}

// Centred returns the sum of squares of unknown k's column: about its mean if the model has a constant or an absorbed
// factor, and otherwise about 0. It includes the variation between absorbed levels.
func (s *System) Centred(k int) float64 {
	if s.basis.Absorbs() {
		return s.basis.ColumnCentred(s.unknowns[k])
	}
	return centred(s.basis, s.unknowns[k])
}

// absorbedLevels names the levels of the absorbed factor for an error message. It returns "" if there is none.
func absorbedLevels(b *model.Basis) string {
	if !b.Absorbs() {
		return ""
	}
	return fmt.Sprintf("the levels of %q", b.Model.Terms.Name(b.Model.Terms.Absorbed()))
}
